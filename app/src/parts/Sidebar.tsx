// The processes and the written files, as they are at the playhead.
import { computed } from "@preact/signals";
import type { JSX } from "preact";
import { show, showFile } from "../actions";
import { baseName, count, passed, plain, programAt } from "../format";
import { chosenFile, chosenThread, outline, step } from "../state";
import { Box, Empty, List, Row } from "./common";

const MOST_ROWS = 200;

const inTreeOrder = computed(() => {
  const collator = new Intl.Collator("en", { numeric: true });
  return (outline.value?.threads ?? []).toSorted((a, b) => collator.compare(a.thread, b.thread));
});

function Rest({ total }: { total: number }): JSX.Element | null {
  if (total > MOST_ROWS) return <Empty>and {count(total - MOST_ROWS)} more</Empty>;
  return outline.value?.shortened ? <Empty>This run has more than the app lists.</Empty> : null;
}

export function Processes(): JSX.Element {
  const now = step.value;
  const alive = inTreeOrder.value.filter(
    ({ started, exited }) => started <= now && (exited ?? now) >= now,
  );
  const choose = (tid: number): void => {
    chosenThread.value = tid;
    show("source");
  };
  return (
    <Box title="Processes">
      <List>
        {alive.slice(0, MOST_ROWS).map((thread) => (
          <Row
            class={thread.tid === chosenThread.value ? "now" : ""}
            depth={thread.thread.split(".").length - 1}
            title={`Thread ${thread.thread}: show where it is`}
            onClick={() => choose(thread.tid)}
          >
            <span class={`text ${thread.pid === thread.tid ? "" : "quiet"}`}>
              {thread.pid === thread.tid ? programAt(thread, now) : "thread"}
            </span>
            {thread.exited === now && (
              <span class={passed(thread.outcome ?? "") ? "quiet" : "stderr"}>exits</span>
            )}
            <span class="tid mono">{thread.tid}</span>
          </Row>
        ))}
        {outline.value && !alive.length && <Empty>None is running.</Empty>}
        <Rest total={alive.length} />
      </List>
    </Box>
  );
}

export function Files(): JSX.Element {
  const now = step.value;
  const written = (outline.value?.files ?? []).filter(
    ({ first, removed }) => first <= now && (removed ?? Infinity) > now,
  );
  return (
    <Box title="Files written">
      <List>
        {written
          .slice(-MOST_ROWS)
          .toReversed()
          .map(({ path }) => (
            <Row
              class={path === chosenFile.value ? "now" : ""}
              title={plain(path)}
              onClick={() => showFile(path)}
            >
              <span class="name">{plain(baseName(path))}</span>
              <span class="text quiet">{plain(path.slice(0, path.lastIndexOf("/")))}</span>
            </Row>
          ))}
        {outline.value && !written.length && <Empty>None yet.</Empty>}
        <Rest total={written.length} />
      </List>
    </Box>
  );
}
