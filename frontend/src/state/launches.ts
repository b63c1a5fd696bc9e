/** A link names each of its runs with the ID of one launch, so that recording again does not change what it shows. */

import { useContext, useEffect } from "preact/hooks";
import type { RunKey } from "../api/queries";
import type { RunInfo } from "../api/types";
import { type Link, link, navigate, rewrite } from "./link";
import { Pinned } from "./pinned";
import { type Polled, useRun } from "./polling";

const PREFIXES = ["", "base_", "versus_"];

/** Takes a run as a link names it, and what is to stand in its place. */
export type Replace = (old: RunKey, next: RunKey) => void;

/** Otherwise it has a launch's number, which shifts, or nothing, which is the newest. */
export const hasLaunchId = ({ launch }: RunKey) => Boolean(launch?.startsWith("L"));

export const isSameLaunch = (a: RunKey, b: RunKey) => a.run === b.run && a.launch === b.launch;

/** Times count from here, also after the training is resumed. */
export const firstStartOf = (launchId: string) => launchId.split("-")[0];

export function runAt(keys: Link, prefix: string): RunKey | undefined {
  const run = keys[`${prefix}run`];
  return run === undefined ? undefined : { run, launch: keys[`${prefix}launch`] || undefined };
}

export function trendRuns({ trend_runs = "", trend_launches = "" }: Link): RunKey[] {
  const launches = trend_launches.split("\n");
  return trend_runs.split("\n").flatMap((run, i) => (run ? [{ run, launch: launches[i] || undefined }] : []));
}

export function trendKeys(runs: RunKey[]): Link {
  const lines = (key: keyof RunKey) => runs.map((each) => each[key] ?? "").join("\n");
  return { trend_runs: lines("run"), trend_launches: lines("launch").trimEnd() || undefined };
}

export function runsIn(keys: Link): RunKey[] {
  return [...PREFIXES.flatMap((prefix) => runAt(keys, prefix) ?? []), ...trendRuns(keys)];
}

/** The keys that put `next` wherever the link has `old`. */
export function replacing(keys: Link, old: RunKey, next: RunKey): Link {
  const isOld = (own: RunKey | undefined) => own && isSameLaunch(own, old);
  const named = PREFIXES.filter((prefix) => isOld(runAt(keys, prefix))).flatMap((prefix) => [
    [`${prefix}run`, next.run],
    [`${prefix}launch`, next.launch],
  ]);
  const charted = trendRuns(keys);
  const trends = charted.some(isOld) && trendKeys(charted.map((own) => (isOld(own) ? next : own)));
  return { ...Object.fromEntries(named), ...trends };
}

const nameInLink: Replace = (old, next) => rewrite(replacing(link.peek(), old, next));
export const showInstead: Replace = (old, next) => navigate(replacing(link.peek(), old, next));

/**
 * Follows a run. If the key lacks its launch's ID, `onId` is given it, and there is no data until the key has it.
 * In a pinned panel that is left to the dashboard.
 */
export function useLaunch(key: RunKey, onId: Replace = nameInLink): Polled<RunInfo> {
  const polled = useRun(key);
  const isOnDashboard = Boolean(useContext(Pinned));
  const launch = hasLaunchId(key) || isOnDashboard ? undefined : polled.data?.launch_id;
  useEffect(() => {
    if (launch) onId(key, { run: key.run, launch });
  });
  return hasLaunchId(key) ? polled : { ...polled, data: undefined };
}
