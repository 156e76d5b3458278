// A track for each thread, over the steps that the timeline shows.
import type { JSX } from "preact";
import { attempt, goTo, openRun } from "../actions";
import { useSlowAnswer } from "../answers";
import { count, plain, shortId } from "../format";
import { across, Empty, Outcome, Playhead, stepUnder } from "../parts/common";
import { chosenThread, compared, span } from "../state";
import type { Run, Track } from "../types";

function bars(ranges: [number, number][], top: number, height: number): string {
  return ranges
    .map(
      ([from, to]) =>
        `M${across(from)} ${top}H${Math.max(across(to), across(from) + 0.15)}v${height}H${across(from)}z`,
    )
    .join("");
}

function TrackBars({
  track,
  end,
  choose,
}: {
  track: Track;
  end: number;
  choose: (step: number) => void;
}): JSX.Element {
  const held = track.turns.flatMap(([, to, how], index): [number, number][] =>
    how === "held" ? [[to, track.turns[index + 1]?.[0] ?? end]] : [],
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
          track.turns.map(([from, to]) => [from, to]),
          1.5,
          7,
        )}
      />
    </svg>
  );
}

function Tracks({
  run,
  isShown,
  shownId,
}: {
  run: Run;
  isShown: boolean;
  shownId: string;
}): JSX.Element {
  const { value, error, stale } = useSlowAnswer<Track[]>(
    { op: "tracks", run: run.id, ...span.value },
    60,
  );
  const choose = (track: Track, step: number): void => {
    if (!isShown) return attempt(openRun(run.id, { step, after: 0 }, shownId));
    goTo(step);
    chosenThread.value = track.tid;
  };
  return (
    <div aria-busy={stale}>
      <div class="bar">
        <b>{isShown ? "This run" : "Compared"}</b> <code>{shortId(run.id)}</code>{" "}
        <Outcome outcome={run.outcome} />
      </div>
      {error && <Empty>{error}</Empty>}
      <div class="track-table">
        <div>
          {value?.map((track) => (
            <div class="track-label text" title={`Thread ${track.tid}`}>
              <span class="quiet">{track.thread}</span> {plain(track.name)}
            </div>
          ))}
        </div>
        <div class="tracks">
          {value?.map((track) => (
            <TrackBars track={track} end={run.steps} choose={(step) => choose(track, step)} />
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
      <Tracks key={run.id} run={run} isShown shownId={run.id} />
      {compared.value && (
        <Tracks key={compared.value.id} run={compared.value} isShown={false} shownId={run.id} />
      )}
      <p class="legend quiet">
        <i class="running" /> on the CPU <i class="held" /> held by Rewind · steps{" "}
        {count(span.value.from)} to {count(span.value.to)}
      </p>
    </div>
  );
}
