import { connectLink } from "./state/link";
import { injectStyles } from "./styles";
import { connectTheme } from "./theme";

/** What TensorBoard calls once it has imported this module into the tab's iframe. */
export function render(): void {
  injectStyles();
  connectTheme();
  connectLink();
}
