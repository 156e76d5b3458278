// What the server and the commands answer. Every text in them is the guest's.

/** A step, and a count of instructions after it. */
export interface Position {
  step: number;
  after: number;
}

/** As `rewind run --json` has it, with `id` for `run`, and what places it among the others. */
export interface RunSummary {
  id: string;
  outcome: string;
  steps: number;
  virtual_ns: number;
  command: string[];
  holds: number;
  family: string;
  recorded: number;
  fork: { parent: string; step: number } | null;
}

export interface Run extends RunSummary {
  bookmarks: (Position & { note: string })[];
  replayable: boolean;
}

/** As `rewind events --json` has it, with a description in words. */
export interface RunEvent {
  step: number;
  virtual_ns: number;
  pid: number;
  tid: number;
  kind: string;
  description: string;
  /** Of output, this is as much as was asked for. */
  text?: string;
  fd?: number;
}

/** Both lists begin with the nearest. The first includes the step itself. */
export interface Near {
  before: RunEvent[];
  after: RunEvent[];
}

export interface Filter {
  kind?: string;
  pid?: number;
  tid?: number;
  path?: string;
}

/** As `rewind threads --json` has it. */
interface ThreadIdentity {
  pid: number;
  tid: number;
  /** Its spawn path. */
  thread: string;
  name: string;
}

export interface Thread extends ThreadIdentity {
  started: number;
  exited: number | null;
  outcome: string | null;
  programs: { step: number; text: string }[];
}

export interface Outline {
  threads: Thread[];
  files: { path: string; first: number; removed?: number }[];
  marks: RunEvent[];
  band: number[];
  /** As far as the trace tells. An exit may only pass on the status of what really failed. */
  failure: { step: number; isExit: boolean } | null;
  shortened: boolean;
}

export interface Track extends ThreadIdentity {
  turns: [number, number, string][];
}

/** With the spawn path of its thread. */
export type ComparedEvent = RunEvent & { thread: string };

export interface Side {
  events: ComparedEvent[];
  own: ComparedEvent | null;
}

export interface Comparison {
  ours: Side;
  theirs: Side;
}

export interface Variable {
  name: string;
  type: string;
  value: string;
}

export interface Place {
  function: string | null;
  file: string | null;
  line: number | null;
}

export interface Frame extends Place {
  address: string;
  module: string | null;
  own: boolean;
  arguments?: Variable[];
  locals?: Variable[];
  advice?: string | null;
  source?: { first_line: number; lines: string[] } | null;
}

export interface Where {
  step: number;
  tid: number;
  name: string;
  state: string;
  frames: Frame[];
}

export interface Blame extends Place {
  expression: string;
  value: string;
  written: boolean;
  at: string;
  tid: number;
  before: string | null;
  others: (Place & { tid: number; state: string })[];
}
