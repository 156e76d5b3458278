// What is on view. The address holds the part of it that is worth passing on.
import { computed, effect, signal } from "@preact/signals";
import { stepText } from "./format";
import type { Blame, Comparison, Filter, Outline, Position, Run } from "./types";

export const PANELS = {
  source: { title: "Source", key: "s", needsMachine: true },
  threads: { title: "Threads", key: "t", needsMachine: false },
  compare: { title: "Compare", key: "c", needsMachine: false },
  file: { title: "File", key: "v", needsMachine: true },
  search: { title: "Search", key: "/", needsMachine: false },
  bookmarks: { title: "Bookmarks", key: "b", needsMachine: false },
  shell: { title: "Shell", key: "h", needsMachine: true },
  gdb: { title: "gdb", key: "g", needsMachine: true },
  explore: { title: "Fork and check", key: "e", needsMachine: true },
  runs: { title: "Runs", key: "r", needsMachine: false },
};

export type Panel = keyof typeof PANELS;

export const run = signal<Run | null>(null);
/** It comes a little after the run, since it takes reading the whole trace. */
export const outline = signal<Outline | null>(null);
/** The step that `rewind where RUN failure` shows, once it is known. */
export const failure = signal<number | null>(null);
export const compared = signal<Run | null>(null);
export const comparison = signal<Comparison | null>(null);

export const playhead = signal<Position>({ step: 0, after: 0 });
export const step = computed(() => playhead.value.step);
/** The steps that the timeline shows. */
export const span = signal({ from: 0, to: 1 });
export const filter = signal<Filter>({});

export const panel = signal<Panel>("runs");
/** Counts the times that a panel has been asked for, so that it can take the focus again. */
export const panelCalls = signal(0);
export const chosenThread = signal<number | null>(null);
export const chosenFile = signal<string | null>(null);
export const lastBlame = signal<Blame | null>(null);

export const dialog = signal<"keys" | "open" | "tour" | null>(null);
export const notice = signal<{ text: string; failed: boolean } | null>(null);
/** Until the address has been read. */
export const starting = signal(true);

export function addressNow(): string {
  if (!run.value) return "";
  const parts = [`run=${run.value.id}`, `step=${stepText(playhead.value)}`, `panel=${panel.value}`];
  if (compared.value) parts.push(`compare=${compared.value.id}`);
  if (chosenFile.value) parts.push(`file=${encodeURIComponent(chosenFile.value)}`);
  return `#${parts.join("&")}`;
}

// Browsers ration changes to the address, so a drag writes it once it pauses.
effect(() => {
  const address = addressNow();
  if (!address || starting.value) return;
  const timer = setTimeout(() => history.replaceState(null, "", address), 100);
  return () => clearTimeout(timer);
});
