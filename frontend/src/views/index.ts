import type { ComponentType } from "preact";
import type { RunInfo } from "../api/types";
import { TimelineView } from "./timeline/TimelineView";

export interface View {
  /** The value of `view` in a link. */
  key: string;
  label: string;
  /** Rendered in a flex column that fills the height under the selection bar. */
  Component: ComponentType<{ run: RunInfo }>;
}

export const VIEWS: View[] = [{ key: "timeline", label: "Timeline", Component: TimelineView }];
