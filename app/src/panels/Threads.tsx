// A lane for each thread, over the steps that the timeline shows.
import type { JSX } from "preact";
import { attempt, goTo, openRun } from "../actions";
import { useSlowAnswer } from "../answers";
import { count, plain, shortId } from "../format";
import { across, Empty, Outcome, Playhead, stepUnder } from "../parts/common";
import { chosenThread, compared, span } from "../state";
import type { Lane, Run } from "../types";

function bars(ranges: [number, number][], top: number, height: number): string {
  return ranges
    .map(
      ([from, to]) =>
        `M${across(from)} ${top}H${Math.max(across(to), across(from) + 0.15)}v${height}H${across(from)}z`,
    )
    .join("");
}

function Track({
  lane,
  end,
  choose,
}: {
  lane: Lane;
  end: number;
  choose: (step: number) => void;
}): JSX.Element {
  const held = lane.turns.flatMap(([, to, how], index): [number, number][] =>
    how === "held" ? [[to, lane.turns[index + 1]?.[0] ?? end]] : [],
  );
  return (
    <svg
      viewBox="0 0 100 10"
      preserveAspectRatio="none"
      onClick={(event) => choose(Math.round(stepUnder(event)))}
    >
      <path class="held" d={bars(held, 3.5, 3)} />
      <path
        class="running"
        d={bars(
          lane.turns.map(([from, to]) => [from, to]),
          1.5,
          7,
        )}
      />
    </svg>
  );
}

function Lanes({
  run,
  isShown,
  shownId,
}: {
  run: Run;
  isShown: boolean;
  shownId: string;
}): JSX.Element {
  const { value, error, stale } = useSlowAnswer<Lane[]>(
    { op: "lanes", run: run.id, ...span.value },
    60,
  );
  const choose = (lane: Lane, step: number): void => {
    if (!isShown) return attempt(openRun(run.id, { step, after: 0 }, shownId));
    goTo(step);
    chosenThread.value = lane.tid;
  };
  return (
    <div aria-busy={stale}>
      <div class="bar">
        <b>{isShown ? "This run" : "Compared"}</b> <code>{shortId(run.id)}</code>{" "}
        <Outcome outcome={run.outcome} />
      </div>
      {error && <Empty>{error}</Empty>}
      <div class="lanes">
        <div>
          {value?.map((lane) => (
            <div class="lane text" title={`Thread ${lane.tid}`}>
              <span class="quiet">{lane.path}</span> {plain(lane.name)}
            </div>
          ))}
        </div>
        <div class="tracks">
          {value?.map((lane) => (
            <Track lane={lane} end={run.steps} choose={(step) => choose(lane, step)} />
          ))}
          {isShown && <Playhead />}
        </div>
      </div>
    </div>
  );
}

export function Threads({ run }: { run: Run }): JSX.Element {
  return (
    <div class="scrolls" tabIndex={0}>
      <Lanes key={run.id} run={run} isShown shownId={run.id} />
      {compared.value && (
        <Lanes key={compared.value.id} run={compared.value} isShown={false} shownId={run.id} />
      )}
      <p class="legend quiet">
        <i class="running" /> on the CPU <i class="held" /> held by Rewind · steps{" "}
        {count(span.value.from)} to {count(span.value.to)}
      </p>
    </div>
  );
}
