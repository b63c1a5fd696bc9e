import uplot from "uplot/dist/uPlot.min.css";
import base from "./base.css";
import components from "./components/components.css";
import { fontRules } from "./host";
import shell from "./shell/shell.css";
import compare from "./views/compare/compare.css";
import dashboard from "./views/dashboard/dashboard.css";
import hardware from "./views/hardware/hardware.css";
import ops from "./views/ops/ops.css";
import overview from "./views/overview/overview.css";
import timeline from "./views/timeline/timeline.css";
import trends from "./views/trends/trends.css";

const SHEETS = [
  uplot,
  base,
  components,
  shell,
  overview,
  timeline,
  ops,
  hardware,
  compare,
  trends,
  dashboard,
];

export function injectStyles(): void {
  const textContent = [...fontRules(), ...SHEETS].join("");
  document.head.append(Object.assign(document.createElement("style"), { textContent }));
}
