import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { goTo } from "../actions";
import { useSlowAnswer } from "../answers";
import { count } from "../format";
import { Empty, EventRow, List, usePanelFocus } from "../parts/common";
import { step } from "../state";
import type { Run, RunEvent } from "../types";

export function Search({ run }: { run: Run }): JSX.Element {
  const [text, setText] = useState("");
  const { value, error, stale } = useSlowAnswer<{ matches: RunEvent[]; more: boolean }>(
    text ? { op: "search", run: run.id, text } : null,
    150,
  );
  const matches = value?.matches ?? [];
  const advance = (event: KeyboardEvent): void => {
    const now = step.value;
    const next = event.shiftKey
      ? (matches.findLast((each) => each.step < now) ?? matches.at(-1))
      : (matches.find((each) => each.step > now) ?? matches[0]);
    if (event.key === "Enter" && next) goTo(next.step);
  };
  return (
    <>
      <div class="bar">
        <input
          class="text"
          type="search"
          placeholder="Search the log, the console, paths and events"
          ref={usePanelFocus()}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={advance}
        />
        {value && (
          <span class="quiet">
            {value.more ? `the first ${count(matches.length)}` : `${count(matches.length)} found`}
          </span>
        )}
      </div>
      <List class="mono" stale={stale}>
        {matches.map((event) => (
          <EventRow event={event} />
        ))}
        {!value && (
          <Empty>
            {error ?? "Enter goes to the next match, and Shift+Enter to the one before."}
          </Empty>
        )}
      </List>
    </>
  );
}
