/** Stands in for the server in an exported report. */

import { type Params, QueryError, type QueryName, queryPath, type RecordedAnswers } from "../api/client";
import type { RunKey } from "../api/queries";
import type { RunInfo, Span } from "../api/types";
import type { Contents } from "./contents";
import { ReportSlices } from "./slices";

export const DASHBOARD_NAME = "report";

const NOT_IN_REPORT: Partial<Record<QueryName, string>> = {
  range:
    "A dragged range needs the live tab in TensorBoard. This report holds only the range that was on screen.",
  compare: "This comparison is not in the report. It needs the live tab in TensorBoard.",
  slice: "That slice is not in this report. It needs the live tab in TensorBoard.",
};

export class Report implements RecordedAnswers {
  private readonly answers: Map<string, unknown>;
  private readonly slices: ReportSlices[];

  constructor(readonly contents: Contents) {
    this.answers = new Map(contents.answers.map(([name, keys, answer]) => [this.path(name, keys), answer]));
    this.slices = contents.timelines.map((timeline) => new ReportSlices(timeline));
  }

  answer(name: QueryName, params: object): unknown {
    const answer = this.answers.get(this.path(name, params)) ?? this.computed(name, params);
    if (answer === undefined) {
      const { run } = params as Partial<RunKey>;
      const isAbsent = name === "run" && !this.contents.runs.some((each) => each.name === run);
      const text = NOT_IN_REPORT[name] ?? "This is not in the report. It needs the live tab in TensorBoard.";
      throw new QueryError(text, isAbsent ? 404 : 400);
    }
    if (name !== "run") return answer;
    return { ...answer, notices: [...(answer as RunInfo).notices, ...this.contents.notices] };
  }

  detailed(key: RunKey): Span[] {
    return this.slicesOf(key)?.timeline.detailed ?? [];
  }

  private computed(name: QueryName, params: object): unknown {
    const { runs, dashboard } = this.contents;
    const slices = this.slicesOf(params as RunKey);
    switch (name) {
      case "runs":
        return {
          runs: [...new Set(runs.map((each) => each.name))].map((name) => ({ name })),
          scanning: false,
        };
      case "dashboards": {
        const dashboards = dashboard ? [{ name: DASHBOARD_NAME, title: dashboard.title }] : [];
        return { dashboards, may_save: false, folder: "itt-dashboards" };
      }
      case "dashboard":
        return dashboard ? { dashboard, revision: "" } : undefined;
      case "tile":
        return slices?.tile(params as Params<"tile">);
      case "counter_tile":
        return slices?.counterTile(params as Params<"counter_tile">);
      case "slice":
        return slices?.details(params as Params<"slice">);
      case "search":
        return slices?.search(params as Params<"search">);
    }
  }

  private usualLaunch(run: unknown): string | undefined {
    return this.contents.runs.find(({ name }) => name === run)?.launch;
  }

  private slicesOf({ run, launch = this.usualLaunch(run) }: RunKey): ReportSlices | undefined {
    return this.slices.find(({ timeline }) => timeline.run === run && timeline.launch === launch);
  }

  /** The same with and without a launch that goes without saying. */
  private path(name: string, params: object): string {
    const keys: Record<string, unknown> = { ...params };
    for (const prefix of ["", "base_"]) keys[`${prefix}launch`] ??= this.usualLaunch(keys[`${prefix}run`]);
    return queryPath(name, keys);
  }
}
