// The whole run across the window, with its phases, landmarks and switches of thread.
import type { JSX } from "preact";
import { goTo, setSpan, zoom } from "../actions";
import { count, plain } from "../format";
import { comparison, failure, outline, span, step } from "../state";
import type { Position, Run } from "../types";
import { across, Playhead, stepUnder } from "./common";

interface Landmark extends Position {
  kind: string;
  text: string;
}

const SYMBOLS: Record<string, string> = {
  failure: "✕",
  divergence: "≠",
  hold: "▮",
  assertion: "!",
  bookmark: "★",
};
const TICKS = 10;

function landmarks(run: Run): Landmark[] {
  const at = (kind: string, step: number, text: string): Landmark => ({
    kind,
    step,
    after: 0,
    text,
  });
  const own = comparison.value?.ours.own;
  const marks = (outline.value?.marks ?? []).filter(({ kind }) => kind !== "phase");
  return [
    ...marks.map((mark) =>
      at(mark.kind === "hold" ? "hold" : "assertion", mark.step, mark.description),
    ),
    ...(own ? [at("divergence", own.step, own.description)] : []),
    ...run.bookmarks.map((bookmark) => ({ ...bookmark, kind: "bookmark", text: bookmark.note })),
    ...(failure.value !== null ? [at("failure", failure.value, run.outcome)] : []),
  ];
}

/** Marks of one kind that would cover each other are shown once; of several kinds, side by side. */
function Landmarks({ run }: { run: Run }): JSX.Element {
  const crowds = new Map<number, Landmark[]>();
  for (const mark of landmarks(run)) {
    const slot = Math.round(across(mark.step) * 1.5);
    const crowd = crowds.get(slot) ?? [];
    if (slot >= 0 && slot <= 150 && !crowd.some(({ kind }) => kind === mark.kind))
      crowds.set(slot, [...crowd, mark]);
  }
  return (
    <div class="landmarks">
      {[...crowds.values()].flatMap((crowd) =>
        crowd.map((mark, index) => (
          <button
            class={`landmark ${mark.kind}`}
            style={{ left: `calc(${across(mark.step)}% - ${16 * (crowd.length - 1 - index)}px)` }}
            title={`${mark.kind} at step ${mark.step}: ${plain(mark.text)}`}
            onPointerDown={(event) => event.stopPropagation()}
            onClick={() => goTo(mark)}
          >
            {SYMBOLS[mark.kind]}
          </button>
        )),
      )}
    </div>
  );
}

function Ruler(): JSX.Element {
  const { from, to } = span.value;
  const unit = 10 ** Math.max(0, Math.floor(Math.log10((to - from) / TICKS)));
  const gap = unit * ([1, 2, 5].find((each) => (to - from) / (unit * each) <= TICKS) ?? 10);
  const ticks = [];
  for (let at = Math.ceil(from / gap) * gap; across(at) < 96; at += gap)
    ticks.push(<span style={{ left: `${across(at)}%` }}>{count(at)}</span>);
  return <div class="ruler">{ticks}</div>;
}

function Phases({ run }: { run: Run }): JSX.Element | null {
  const phases = (outline.value?.marks ?? []).filter(({ kind }) => kind === "phase");
  return phases.length ? (
    <div class="phases">
      {phases.map((phase, index) => (
        <span
          style={{
            left: `${Math.max(0, across(phase.step))}%`,
            right: `${100 - across(phases[index + 1]?.step ?? run.steps)}%`,
          }}
        >
          {plain(phase.description.replace(/^phase /, ""))}
        </span>
      ))}
    </div>
  ) : null;
}

function Band({ run }: { run: Run }): JSX.Element {
  const band = outline.value?.band ?? [];
  const { from, to } = span.value;
  const bars = Math.min(256, Math.ceil((to - from) / 2));
  const heights = new Array<number>(bars).fill(0);
  band.forEach((switches, index) => {
    const bar = Math.floor((across(((index + 0.5) * (run.steps + 1)) / band.length) * bars) / 100);
    if (bar >= 0 && bar < bars) heights[bar] = (heights[bar] ?? 0) + switches;
  });
  const most = Math.max(1, ...heights);
  const path = heights.map((height, x) =>
    height ? `M${x} 1h.85v${-Math.sqrt(height / most)}h-.85z` : "",
  );
  return (
    <svg class="band" viewBox={`0 0 ${bars} 1`} preserveAspectRatio="none">
      <title>How often threads switched</title>
      <path d={path.join("")} />
    </svg>
  );
}

function turnWheel(event: JSX.TargetedWheelEvent<HTMLElement>): void {
  const { from, to } = span.value;
  const sideways = event.shiftKey ? event.deltaY : event.deltaX;
  event.preventDefault();
  if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY))
    setSpan(from + (sideways / 1000) * (to - from), to - from);
  else zoom(Math.exp(event.deltaY / 400), stepUnder(event));
}

export function Timeline({ run }: { run: Run }): JSX.Element {
  return (
    <div
      class="timeline"
      role="slider"
      aria-label="Timeline"
      aria-valuemin={0}
      aria-valuemax={run.steps}
      aria-valuenow={step}
      tabIndex={0}
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        goTo(stepUnder(event));
      }}
      onPointerMove={(event) => event.buttons === 1 && goTo(stepUnder(event))}
      onWheel={turnWheel}
    >
      <Ruler />
      <Phases run={run} />
      <Landmarks run={run} />
      <Band run={run} />
      <Playhead />
    </div>
  );
}
