import { DashboardView } from "./dashboard/DashboardView";
import { RUN_VIEWS, type View } from "./runViews";

export type { View };

/** In the order of their tabs. The first is the default. */
export const VIEWS: View[] = [
  ...RUN_VIEWS,
  { key: "dashboard", label: "Dashboard", Component: DashboardView },
];
