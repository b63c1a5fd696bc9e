import { effect, signal } from "@preact/signals";
import { watchDarkMode } from "./host";

export const dark = signal(false);

export const FONT_FAMILY = 'Roboto, "Noto Sans", system-ui, Arial, sans-serif';

/** Each is also a CSS variable of the same name. */
const LIGHT = {
  bg: "#f5f6f7",
  panel: "#ffffff",
  text: "#212121",
  muted: "#616161",
  border: "#e0e0e0",
  accent: "#f57c00",
  hover: "#f1f3f4",
  link: "#b45200",
  warning: "#946200",
  error: "#c62828",
};

export type ThemeColours = typeof LIGHT;

const DARK: ThemeColours = {
  bg: "#282828",
  panel: "#303030",
  text: "#f1f1f1",
  muted: "#b4b4b4",
  border: "#4a4a4a",
  accent: "#ff9800",
  hover: "#3e3e3e",
  link: "#ffb74d",
  warning: "#ffca5f",
  error: "#ff8a80",
};

/** `#rrggbb` colours for canvases. Reads `dark`, so a component or effect that calls it follows the theme. */
export function themeColours(): ThemeColours {
  return dark.value ? DARK : LIGHT;
}

export function connectTheme(): void {
  watchDarkMode((isDark) => {
    dark.value = isDark;
  });
  const { style } = document.documentElement;
  style.fontFamily = FONT_FAMILY;
  effect(() => {
    for (const [name, colour] of Object.entries(themeColours())) style.setProperty(`--${name}`, colour);
    style.colorScheme = dark.value ? "dark" : "light";
  });
}
