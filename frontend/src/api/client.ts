/** The one place that talks to the server. */

import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import type { Failure, Loading, Queries } from "./types";

export type QueryName = keyof Queries;
export type Params<Name extends QueryName> = Queries[Name][0];
export type Answer<Name extends QueryName> = Queries[Name][1];
export type Progress = Loading["loading"];

/** Goes up whenever the answers given so far may be out of date. */
export const dataVersion = signal(0);

export class QueryError extends Error {
  /** `status` is 0 when the server did not answer at all. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 600;

/** Equal queries give equal text, whatever the order of their parameters. */
export function queryPath<Name extends QueryName>(name: Name, params: Params<Name>): string {
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  const search = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  search.sort();
  return `v1/${name}?${search}`;
}

async function get(path: string, signal?: AbortSignal): Promise<{ status: number; body: unknown }> {
  let response: Response;
  try {
    response = await fetch(path, { signal });
  } catch {
    signal?.throwIfAborted();
    throw new QueryError("TensorBoard does not answer. Check that it is still running.", 0);
  }
  try {
    return { status: response.status, body: await response.json() };
  } catch {
    signal?.throwIfAborted();
    const text = `The answer (status ${response.status}) was not data. Reload the page, and see TensorBoard's log or that of its proxy.`;
    throw new QueryError(text, 0);
  }
}

/** Waits while the server reads the run. Rejects with a QueryError, or with the reason of `signal`. */
export async function fetchQuery<Name extends QueryName>(
  name: Name,
  params: Params<Name>,
  signal?: AbortSignal,
  onProgress?: (progress: Progress) => void,
): Promise<Answer<Name>> {
  for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 1.5, LAST_RETRY_MS)) {
    const { status, body } = await get(queryPath(name, params), signal);
    if (status === 200) return body as Answer<Name>;
    if (status !== 202) throw new QueryError((body as Failure).error ?? `Status ${status}.`, status);
    onProgress?.((body as Loading).loading);
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}

export interface QueryState<Data> {
  data: Data | undefined;
  /** Says what went wrong and what to do. */
  error: string | undefined;
  loading: boolean;
}

/**
 * Asks again when `dataVersion` changes, and keeps the old answer meanwhile.
 * An answer to other parameters is never returned. Null parameters ask nothing.
 */
export function useQuery<Name extends QueryName>(
  name: Name,
  params: Params<Name> | null,
): QueryState<Answer<Name>> {
  const path = params && queryPath(name, params);
  const [state, setState] = useState<QueryState<Answer<Name>> & { path: string | null }>();

  useEffect(() => {
    if (!params) return;
    const abort = new AbortController();
    let data: Answer<Name> | undefined;
    let asking = false;
    // One request at a time: cancelling would starve a slow query about a run that keeps growing.
    const unsubscribe = dataVersion.subscribe(async () => {
      if (asking) return;
      asking = true;
      for (let asked = -1; asked !== dataVersion.peek(); ) {
        asked = dataVersion.peek();
        let error: string | undefined;
        setState({ path, data, error, loading: true });
        try {
          data = await fetchQuery(name, params, abort.signal);
        } catch (failure) {
          error = (failure as Error).message;
        }
        if (abort.signal.aborted) return;
        setState({ path, data, error, loading: false });
      }
      asking = false;
    });
    return () => {
      unsubscribe();
      abort.abort();
    };
  }, [path]);

  return state?.path === path ? state : { data: undefined, error: undefined, loading: path !== null };
}
