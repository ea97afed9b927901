// What `src/report/html/` embeds in a page. Times are milliseconds from the start of the build.

export type Unit = "ms" | "bytes" | "samples";

/** A tree of stacks in preorder, without its root, which is node 0. */
export interface PackedTree {
  /** How many levels a node is above where the previous node's child would be. */
  rises: number[];
  /** A frame's index plus one, or 0 for the frame that its caller called last time. */
  frames: number[];
}

/** One kind of sample, a column for each property. */
export interface Layer {
  id: string;
  name: string;
  unit: Unit;
  stack: number[];
  weight: number[];
  /** In a comparison, the baseline's weight. */
  base?: number[];
  /** Where stacks were cleaned, the node in `Profile.raw`. */
  rawStack?: number[];
}

export interface Profile {
  title: string;
  /** What was left out or is less exact. */
  notes: string[];
  frames: string[];
  /** For each frame, an index into `ORIGINS`. */
  origins: number[];
  tree: PackedTree;
  raw?: PackedTree;
  layers: Layer[];
}

/** Samples of a build. `thread`, `owner` and `phase` index the report's lists. */
export interface BuildLayer extends Layer {
  thread: number[];
  owner: number[];
  phase: (number | null)[];
  /** Null where the recording has no times. */
  start: (number | null)[];
  /** Whether a sample lasts as long as it weighs, so that a range can hold a part of it. */
  lasts: boolean;
}

export interface Finding {
  title: string;
  costMs: number;
  /** A sentence on what a fix would save, where the build's length is known. */
  saving: string | null;
  /** In how many files the same is done. */
  places: number;
  /** Its line and its owner. */
  place: string | null;
  detail: string | null;
  advice: string;
  /** A line's text is null where it may hold a credential. */
  source: { number: number; text: string | null; blamed: boolean }[];
  /** The user's frame, if there is one, and a few of the calls that follow it. */
  calls: string[];
  /** Innermost frame first. */
  stack: string[];
  /** For each layer, the samples that the finding rests on. */
  evidence: number[][];
}

export interface Suggestion {
  setting: string;
  savingMs: number;
  advice: string;
  caveat: string;
}

/** A table in the text report's own words. The last column is a name. */
export interface WordedTable {
  heading: string;
  columns: [name: string, isNumber: boolean][];
  rows: string[][];
}

export interface Owner {
  kind: string;
  name: string;
  cpuMs: number;
  waitMs: number;
  /** Its part of the wall time of settings and configuration. */
  configurationMs: number;
  /** How often a plugin or script was applied. */
  applied: number;
}

export interface Task {
  name: string;
  type: string;
  outcome: string;
  reason: string;
  start: number;
  durationMs: number;
  critical: boolean;
}

export interface Span {
  kind: string;
  name: string;
  start: number;
  end: number;
  depth: number;
  critical: boolean;
}

export interface Process {
  name: string;
  role: string;
  sampledFrom: number | null;
  /** Start and length. */
  pauses: [number, number][];
}

export interface Thread {
  name: string;
  process: number;
  spans: Span[];
}

export interface Report extends Profile {
  layers: BuildLayer[];
  outcome: string;
  wallMs: number | null;
  /** What the timeline leaves out. */
  timelineNote: string | null;
  /** What the flame graph leaves out. */
  flameNotes: string[];
  cores: number | null;
  /** Short phrases about the build, for the header. */
  facts: string[];
  phases: { name: string; label: string; wallMs: number; spans: [number, number][] }[];
  summary: string;
  breakdown: [category: string, wallMs: number][];
  findings: Finding[];
  /** What stands in place of findings where there are none. */
  nothing: string | null;
  suggestions: Suggestion[];
  tables: WordedTable[];
  owners: Owner[];
  tasks: Task[];
  processes: Process[];
  threads: Thread[];
}

export interface Comparison extends Profile {
  verdict: string;
  badge: string;
  summary: string;
  warnings: string[];
  tables: { title: string; changes: Change[] }[];
}

export interface Change {
  kind: string;
  name: string;
  base_ms: number;
  new_ms: number;
}
