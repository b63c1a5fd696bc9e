import uplot from "uplot/dist/uPlot.min.css";
import charts from "../charts/charts.css";
import timeline from "../charts/timeline/timeline.css";
import components from "../components/components.css";
import table from "../components/table/table.css";
import base from "../page/base.css";
import { fontRules } from "../page/host";
import { VIEWS } from "../views";
import shell from "./shell.css";

/** Lower layers come first, so that a view's rule wins a tie. */
const SHEETS = [
  uplot,
  base,
  components,
  table,
  charts,
  timeline,
  shell,
  ...VIEWS.map(({ styles }) => styles),
];

export function injectStyles(): void {
  const textContent = [...fontRules(), ...SHEETS].join("");
  document.head.append(Object.assign(document.createElement("style"), { textContent }));
}
