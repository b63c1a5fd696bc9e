import { render as mount } from "preact";
import { onReload } from "./host";
import { App } from "./shell/App";
import { reload } from "./shell/polling";
import { connectLink } from "./state/link";
import { injectStyles } from "./styles";
import { connectTheme } from "./theme";

/** What TensorBoard calls once it has imported this module into the tab's iframe. */
export function render(): void {
  document.documentElement.lang = "en";
  injectStyles();
  connectTheme();
  connectLink();
  onReload(reload);
  mount(<App />, document.body.appendChild(Object.assign(document.createElement("div"), { id: "app" })));
}
