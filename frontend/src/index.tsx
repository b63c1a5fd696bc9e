import { render as mount } from "preact";
import { answerFrom } from "./api/client";
import { onReload } from "./page/host";
import { connectTheme } from "./page/theme";
import { DASHBOARD_NAME, Report } from "./report/answers";
import { readContents } from "./report/contents";
import { App } from "./shell/App";
import { injectStyles } from "./shell/styles";
import { keepDrafts } from "./state/draft";
import { adjust, connectLink, link } from "./state/link";
import { reload } from "./state/polling";

/** What TensorBoard calls once it has imported this module into the tab's iframe. */
export function render(): void {
  document.documentElement.lang = "en";
  injectStyles();
  connectTheme();
  connectLink();
  keepDrafts();
  onReload(reload);
  mount(<App />, document.body.appendChild(Object.assign(document.createElement("div"), { id: "app" })));
}

async function openReport(element: Element): Promise<void> {
  const contents = await readContents(element);
  answerFrom(new Report(contents));
  render();
  if (!link.peek().run)
    adjust({ ...contents.link, dashboard: contents.dashboard ? DASHBOARD_NAME : undefined });
}

const exported = document.getElementById("tb-itt-report");
if (exported) openReport(exported);
