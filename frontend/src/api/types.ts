/** The answers of the routes under /v1/. Times in `_ns` count from the run's start; null is "not measured". */

export interface Notice {
  code: string;
  text: string;
  severity: "info" | "warning" | "error";
}

export interface RunKey {
  run: string;
  launch?: number;
}

export interface Selection extends RunKey {
  epoch?: number;
  phase?: string;
  rank?: number;
}

export interface Span {
  start_ns: number;
  end_ns: number;
}

export interface SliceRef extends Span {
  track: number;
  depth: number;
}

export type Role =
  | "epoch"
  | "step"
  | "wait"
  | "scope"
  | "module"
  | "op"
  | "primitive"
  | "kernel"
  | "mark"
  | "overhead"
  | "task";

export interface Named {
  name: string;
  domain: string | null;
  /** Null for rows that are not tasks: threads, functions, steps. */
  role: Role | null;
}

/** The body of status 202, which any query about a run gives until the run has been read. */
export interface Loading {
  loading: { fraction: number; text: string };
}

/** The body of statuses 400, 404 (no such run) and 500. */
export interface Failure {
  error: string;
}

export interface Runs {
  runs: { name: string }[];
  scanning: boolean;
}

export interface RunInfo {
  name: string;
  /** Changes when the data does; every other answer about the run is then out of date. */
  version: string;
  growing: boolean;
  launch: number;
  launches: { launch: number; start_unix_s: number | null; epochs: number[]; formats: string[] }[];
  epochs: number[];
  phases: string[];
  ranks: number[];
  duration_ns: number;
  has_timeline: boolean;
  has_steps: boolean;
  /** The values of `by` that give rows. */
  groupings: Grouping[];
  setup: { label: string; value: string }[];
  notices: Notice[];
}

export type Part = "wait" | "forward" | "backward" | "optimizer" | "communication" | "other";

/** Mean seconds a step, adding up to `mean_s`. Without op detail only `wait` and `other` are known. */
export type Parts = Record<Part, number | null>;

export interface StepStatistics {
  steps: number;
  steps_with_ops: number;
  /** The figures below leave out unfinished and untimed steps, and are null if that leaves none. */
  mean_s: number | null;
  median_s: number | null;
  p10_s: number | null;
  p90_s: number | null;
  parts: Parts;
  /** The split comes from the steps with op detail, and is scaled to all of them. */
  parts_estimated: boolean;
  typical: Span | null;
  slowest: Span | null;
}

/** Columns of equal length, in time order. `step` counts from 0 within a phase and rank, over all epochs. */
export interface StepSeries {
  step: number[];
  epoch: (number | null)[];
  rank: number[];
  start_ns: number[];
  end_ns: number[];
  total_s: number[];
  has_ops: boolean[];
  parts: Record<Part, (number | null)[]>;
  /** Each point is the slowest of this many steps; 1 when all are here. */
  stride: number;
}

export interface PhaseOverview extends StepStatistics {
  phase: string;
  epochs: (StepStatistics & { epoch: number | null })[];
  series: StepSeries;
}

export interface Overview {
  elapsed_s: number | null;
  phases: PhaseOverview[];
}

/** TensorBoard's loss scalars, placed by wall-clock time. TensorBoard samples them, so they need not hit steps. */
export interface Loss {
  curves: { tag: string; time_ns: number[]; value: (number | null)[] }[];
}

/** "task" is every named task, or a VTune report's own rows. */
export type Grouping = "task" | "op" | "scope" | "module" | "shape" | "function" | "thread" | "step";

export type Unit = "s" | "%" | "count" | "bytes" | "GB/s" | "GFLOP/s" | "Hz" | "cores" | "text" | "";

export interface Column {
  key: string;
  label: string;
  unit: Unit;
  help: string;
  source: "vtune" | "counters" | "sampling" | "clocks" | "framework" | "estimated";
}

export interface Row extends Named {
  count: number | null;
  total_s: number | null;
  self_s: number | null;
  cpu_s: number | null;
  mean_s: number | null;
  p50_s: number | null;
  p95_s: number | null;
  max_s: number | null;
  slowest: SliceRef | null;
  metrics: Record<string, number | string | null>;
}

export interface Table {
  /** Sorted by what matters most. */
  rows: Row[];
  /** The keys of `metrics` that any row has. */
  columns: Column[];
  summary: Record<string, number | string | null>;
  steps: number;
  steps_with_ops: number;
  /** About this table only; the run's own are in RunInfo. */
  notices: Notice[];
}

export interface TreeNode extends Named {
  /** An earlier index in `nodes`, or -1 for a root. Roots are threads. */
  parent: number;
  count: number | null;
  total_s: number;
  self_s: number | null;
  slowest: SliceRef | null;
}

export interface Tree {
  nodes: TreeNode[];
}

export interface Track {
  id: number;
  rank: number;
  pid: number;
  tid: number;
  process: string;
  name: string;
  kind: "thread" | "async" | "device";
  /** The number of rows: the greatest depth plus one. */
  rows: number;
  slices: number;
  /** The thread that runs the steps. */
  leads: boolean;
}

export interface CounterTrack {
  id: number;
  rank: number;
  pid: number | null;
  tid: number | null;
  name: string;
  unit: string;
  min: number;
  max: number;
}

/** In display order. Only `rank` narrows the lists; `epoch` and `phase` set `span`. */
export interface Tracks {
  tracks: Track[];
  counters: CounterTrack[];
  span: Span;
  epochs: (Span & { epoch: number })[];
}

/** A bucket is 2^zoom ns wide and a tile is TILE_BUCKETS buckets; tile `index` starts at `index` times that. */
export const TILE_BUCKETS = 512;

/** Of the slices that touch the tile, the longest that starts in each bucket of each depth; by depth, then start. */
export interface Tile {
  start_ns: number[];
  duration_ns: number[];
  depth: number[];
  /** Indices into `labels`. */
  label: number[];
  labels: Named[];
  /** Positions, in the columns above, of slices that never ended. */
  unfinished: number[];
  /** Nothing was left out, so this tile serves every closer zoom too. */
  complete: boolean;
}

/** One point for each bucket in which the value changed, after the last one before the tile. */
export interface CounterTile {
  time_ns: number[];
  max: (number | null)[];
  /** Holds until the next point. */
  last: (number | null)[];
}

export interface SliceDetails extends Named, SliceRef {
  self_ns: number | null;
  unfinished: boolean;
  epoch: number | null;
  phase: string | null;
  step: number | null;
  module: string | null;
  /** Outermost first. */
  ancestors: (Named & SliceRef)[];
  facts: { label: string; value: string }[];
}

export interface Search {
  total: number;
  /** Counts from 1, in the order of start, track and depth. */
  position: number | null;
  match: SliceRef | null;
}

/** A column of the Hardware view. */
export interface Gauge extends Column {
  section: "top_down" | "vectors" | "cores" | "memory" | null;
  threshold: number | null;
  /** The key of the level above it in the top-down tree. */
  parent: string | null;
  /** What a flag means for the author of a model. */
  advice: string;
}

/** A row, or the whole selection, whose `id` is empty. */
export interface Subject extends Named {
  id: string;
  count: number | null;
  total_s: number | null;
  cpu_s: number | null;
  /** What was not measured is absent. */
  metrics: Record<string, number>;
  /** The keys of metrics that are past their thresholds. */
  flags: string[];
  doubts: { keys: string[]; text: string }[];
  /** Then every figure is in doubt, and none is flagged. */
  few_samples: boolean;
  /** What limits it on the roofline. */
  bound: "compute" | "memory" | "overhead" | null;
}

/** The most that the training machine gave so many threads. */
export interface Roofs {
  threads: number;
  flop_per_s: number;
  bytes_per_s: number;
}

export interface Hardware {
  gauges: Gauge[];
  whole: Subject | null;
  /** By `cost`, greatest first. */
  rows: Subject[];
  rows_left_out: number;
  cost: "total_s" | "cpu_s" | "cycles";
  /** How to get each section that has no data; `code` is the section, or "whole". */
  missing: Notice[];
  notices: Notice[];
  roofs: Roofs | null;
  /** Those that the CPU offers. */
  vector_extensions: string | null;
}

export interface HardwareTrend {
  epochs: number[];
  epochs_left_out: number;
  /** By subject id, then by metric: a value for each of `epochs`. */
  series: Record<string, Record<string, (number | null)[]>>;
  /** By subject id: the positions in `epochs` that have too few samples. */
  unreliable: Record<string, number[]>;
}

/** The first of two selections. Its phase is the second's unless it is given. */
export type Baseline = { [Key in keyof Selection as `base_${Key}`]: Selection[Key] };

/** Plain text and names by turns. */
export type Phrase = string[];

export interface Difference {
  label: string;
  before: number | string | null;
  after: number | string | null;
  unit: Unit;
  help: string;
}

export interface StepPair {
  before: Span;
  after: Span;
  before_rank: number;
  after_rank: number;
}

export interface Cause {
  /** Stays the same while the runs grow. */
  id: string;
  kind: "code" | "machine" | "rest";
  text: Phrase;
  /** Null for time between steps, and for totals. */
  phase: string | null;
  name: string | null;
  role: Role | null;
  delta_s: number;
  before_s: number | null;
  after_s: number | null;
  interval_s: [number, number] | null;
  exact: Difference[];
  timings: Difference[];
  /** Steps that show it. */
  steps: StepPair | null;
}

export interface Comparison {
  verdict: "slower" | "faster" | "unchanged" | "inconclusive";
  headline: Phrase;
  before_name: string;
  after_name: string;
  /** The phase whose step the times are for. With null they are totals. */
  unit: string | null;
  delta_s: number | null;
  interval_s: [number, number] | null;
  /** They add up to `delta_s`. */
  causes: Cause[];
  /** A null phase is the time between steps, by epoch. `weight` is how many there are to a step of `unit`. */
  phases: {
    phase: string | null;
    before_s: number;
    after_s: number;
    before_steps: number;
    after_steps: number;
    weight: number;
  }[];
  steps: StepPair | null;
  exact: { phase: string | null; subject: Phrase; differences: Difference[] }[];
  setup: Difference[];
  hardware: Difference[];
  notices: Notice[];
}

export interface ChangedFrame extends Named {
  parent: number;
  before_s: number;
  after_s: number;
  /** Its width, in which what is gone shows as well as what is new. */
  total_s: number;
}

export interface Finding {
  code: string;
  title: string;
  phase: string;
  /** An estimate of the most that the remedy saves of a step. */
  saving_s: number;
  saving_pct: number;
  evidence: string;
  remedy: string;
  /** The keys of a view that shows it. */
  link: Record<string, string | number>;
}

/** Means over steps. */
export interface RankTimes {
  rank: number;
  data_s: number;
  compute_s: number;
  communication_s: number;
  waiting_s: number;
}

export interface Balance {
  phase: string | null;
  steps: number;
  ranks: RankTimes[];
  straggler: { rank: number; waiting_rank: number; late_s: number; text: string } | null;
}

/** A value for each epoch: the median over steps, and the 10th and 90th percentiles where there is a spread. */
export interface TrendSeries extends Named {
  kind: "step" | "op" | "module" | "scope" | "hardware";
  unit: Unit;
  median: (number | null)[];
  low: (number | null)[] | null;
  high: (number | null)[] | null;
  changes: { epoch: number; before: number; after: number }[];
}

export interface PhaseTrends {
  phase: string;
  epochs: number[];
  typical: (Span | null)[];
  slowest: (Span | null)[];
  series: TrendSeries[];
  epochs_left_out: number;
  names_left_out: number;
}

export interface DashboardPanel {
  /** The `id` of a Panel in the link's view. */
  panel: string;
  link: Record<string, string | number>;
  title: string;
  notes: string;
}

export interface Dashboard {
  format: string;
  version: number;
  title: string;
  notes: string;
  panels: DashboardPanel[];
}

interface TileKey extends RunKey {
  zoom: number;
  index: number;
}

/** Each query's parameters and answer. A query is GET v1/<name>?<parameters>. */
export interface Queries {
  runs: [Record<string, never>, Runs];
  run: [RunKey, RunInfo];
  overview: [Selection, Overview];
  loss: [RunKey, Loss];
  table: [Selection & { by: Grouping }, Table];
  /** Every task in a stretch of time, clipped to it, on some tracks (ids joined by commas) or on all. */
  range: [RunKey & Span & { tracks?: string; rank?: number }, Table];
  tree: [Selection, Tree];
  advice: [Selection, { findings: Finding[] }];
  ranks: [Selection, Balance];
  trends: [Omit<Selection, "epoch">, { phases: PhaseTrends[] }];
  /** The hottest, in the tasks of one name or in all. */
  functions: [Selection & { task?: string }, { rows: Row[] }];
  dashboards: [
    Record<string, never>,
    { dashboards: { name: string; title: string }[]; may_save: boolean; folder: string },
  ];
  /** A POST with the `revision` that was edited, if any, saves one. */
  dashboard: [{ name: string }, { dashboard: Dashboard; revision: string }];
  hardware: [Selection & { by: Grouping }, Hardware];
  hardware_trend: [Omit<Selection, "epoch"> & { by: Grouping }, HardwareTrend];
  compare: [Selection & Baseline, Comparison];
  compare_flame: [Selection & Baseline, { nodes: ChangedFrame[] }];
  tracks: [Selection, Tracks];
  tile: [TileKey & { track: number }, Tile];
  counter_tile: [TileKey & { counter: number }, CounterTile];
  slice: [RunKey & { track: number; depth: number; start_ns: number }, SliceDetails];
  /**
   * The next or previous slice, wrapping around, from a slice or (without track and depth) from a time.
   * `text` matches part of a name in any letter case, or the whole name if it is in double quotes.
   */
  search: [
    Selection & {
      text: string;
      direction: "next" | "previous";
      start_ns: number;
      track?: number;
      depth?: number;
    },
    Search,
  ];
}
