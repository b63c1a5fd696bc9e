/** A dashboard shows a panel by drawing its whole view under another link, with every other panel left out. */

import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { Selection } from "../api/queries";
import { type Link, link, selectionOf } from "./link";

export const Pinned = createContext<{ panel: string; link: Link } | null>(null);

/** A choice that decides what a panel's figures are of: its noun, and the link's keys as the view has resolved them. */
export interface Subject {
  what: string;
  keys: Link;
}

export const Subjects = createContext<Subject[]>([]);

export function useLink(): Link {
  return useContext(Pinned)?.link ?? link.value;
}

export function useSelection(): Selection {
  const selection = selectionOf(useLink());
  return useMemo(() => selection, Object.values(selection));
}
