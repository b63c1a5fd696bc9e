import type { ComponentType } from "preact";
import type { RunInfo } from "../api/types";
import { CompareView } from "./compare/CompareView";
import { HardwareView } from "./hardware/HardwareView";
import { OpsView } from "./ops/OpsView";
import { OverviewView } from "./overview/OverviewView";
import { TimelineView } from "./timeline/TimelineView";
import { TrendsView } from "./trends/TrendsView";

export interface View {
  /** The value of `view` in a link. */
  key: string;
  label: string;
  /** Rendered in a flex column that fills the height under the selection bar. */
  Component: ComponentType<{ run: RunInfo }>;
}

/** Those whose panels can be pinned. */
export const RUN_VIEWS: View[] = [
  { key: "overview", label: "Overview", Component: OverviewView },
  { key: "timeline", label: "Timeline", Component: TimelineView },
  { key: "ops", label: "Ops", Component: OpsView },
  { key: "hardware", label: "Hardware", Component: HardwareView },
  { key: "trends", label: "Trends", Component: TrendsView },
  { key: "compare", label: "Compare", Component: CompareView },
];
