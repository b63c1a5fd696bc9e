import uplot from "uplot/dist/uPlot.min.css";
import base from "./base.css";
import components from "./components/components.css";
import timeline from "./views/timeline/timeline.css";

const SHEETS = [uplot, base, components, timeline];

export function injectStyles(): void {
  document.head.append(Object.assign(document.createElement("style"), { textContent: SHEETS.join("") }));
}
