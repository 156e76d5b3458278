// The output up to the playhead, with what is still to come greyed below it.
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { goTo } from "../actions";
import { useQuickAnswer } from "../answers";
import { plain } from "../format";
import { step } from "../state";
import type { Near, Run, RunEvent } from "../types";
import { Box, Empty, List, Row } from "./common";

interface Line {
  step: number;
  text: string;
  isError: boolean;
}

const AT_FIRST = 60;
const AT_MOST = 5000;
const AHEAD = 12;

function toLines(events: RunEvent[]): Line[] {
  const lines: Line[] = [];
  const unfinished = new Map<number | undefined, Line>();
  for (const { text, fd, step } of events) {
    for (const piece of text?.match(/[^\n]*\n|[^\n]+/g) ?? []) {
      let line = unfinished.get(fd);
      if (!line) lines.push((line = { step, text: "", isError: fd === 2 }));
      line.text += piece.replace(/\r?\n$/, "");
      line.step = step;
      if (piece.endsWith("\n")) unfinished.delete(fd);
      else unfinished.set(fd, line);
    }
  }
  return lines;
}

function LineRow({ line, when }: { line: Line; when: string }): JSX.Element {
  return (
    <Row class={`${when} ${line.isError ? "stderr" : ""}`} onClick={() => goTo(line.step)}>
      <span class="step">{line.step}</span>
      <span class="wrapped">{plain(line.text)}</span>
    </Row>
  );
}

export function Log({ run }: { run: Run }): JSX.Element {
  const [kind, setKind] = useState("output");
  const [more, setMore] = useState({ step: -1, wanted: AT_FIRST });
  const wanted = more.step === step.value ? more.wanted : AT_FIRST;
  const { value, error, stale } = useQuickAnswer<Near>({
    op: "near",
    run: run.id,
    step: step.value,
    kind,
    before: wanted,
    after: AHEAD,
  });
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const edge = list.current?.querySelector<HTMLElement>(".edge");
    if (list.current && edge && wanted === AT_FIRST)
      list.current.scrollTop = edge.offsetTop - list.current.clientHeight * 0.8;
  }, [value]);
  const all = toLines(value?.before.toReversed() ?? []);
  const past = all.slice(-wanted);
  const coming = toLines(value?.after ?? []).slice(0, AHEAD);
  const hasEarlier = (all.length >= wanted || value?.before.length === wanted) && wanted < AT_MOST;
  const tools = (
    <select aria-label="Stream" onChange={(event) => setKind(event.currentTarget.value)}>
      <option value="output">output</option>
      <option value="console">kernel console</option>
    </select>
  );
  return (
    <Box title="Log" tools={tools}>
      <List class="mono" into={list} stale={stale}>
        {hasEarlier && (
          <Row
            class="quiet"
            onClick={() => setMore({ step: step.value, wanted: Math.min(AT_MOST, wanted * 4) })}
          >
            Show earlier lines
          </Row>
        )}
        {past.map((line) => (
          <LineRow line={line} when={line.step === step.value ? "now" : "past"} />
        ))}
        {(error || (value && !past.length)) && (
          <Empty>{error ?? "Nothing has been written yet."}</Empty>
        )}
        <div class="edge" />
        {coming.map((line) => (
          <LineRow line={line} when="coming" />
        ))}
      </List>
    </Box>
  );
}
