/** The one place that talks to the server. */

import { signal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import type { QueryParams, RunKey } from "./queries";
import type { Answers, Failure, Loading, LoadingProgress, Span } from "./types";

export type QueryName = keyof Answers;
export type Params<Name extends QueryName> = QueryParams[Name];
export type Answer<Name extends QueryName> = Answers[Name];

/** Goes up whenever the answers given so far may be out of date. */
export const dataVersion = signal(0);

/** A proxy in front of the server last asked for a login, in place of passing a request on. */
export const isSignedOut = signal(false);

export class QueryError extends Error {
  /** `status` is 0 when the server did not answer at all. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export interface RecordedAnswers {
  /** Throws a QueryError. */
  answer(name: QueryName, params: object): unknown;
  /** Where it has every slice. */
  detailed(key: RunKey): Span[];
}

/** Set in an exported file, where it answers in the server's place. */
export let report: RecordedAnswers | undefined;

export function answerFrom(source: RecordedAnswers): void {
  report = source;
}

const NO_ANSWER = "TensorBoard does not answer. Check that it is still running.";
const SIGNED_OUT = "Your login has expired. Sign in again, as the top of this page says.";
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 600;

/** Equal queries give equal text, whatever the order of their parameters. */
export function queryPath(name: string, params: object): string {
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  const search = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  search.sort();
  return `v1/${name}?${search}`;
}

async function bodyOf(response: Response): Promise<unknown> {
  return response.json().catch(() => {
    const text = `The answer (status ${response.status}) was not data. Reload the page, and see TensorBoard's log or that of its proxy.`;
    throw new QueryError(text, 0);
  });
}

function asksForLogin({ status, ok, redirected, headers }: Response, isPost: boolean): boolean {
  const isData = /^application\/(json|octet-stream)/.test(headers.get("Content-Type") ?? "");
  // The server itself forbids only a POST.
  if (status === 403) return !(isData && isPost);
  return status === 401 || status === 407 || (!isData && (ok || redirected));
}

/** The server's own response, and never a proxy's page for logging in. */
async function reach(path: string, request: RequestInit): Promise<Response> {
  const isPost = request.method === "POST";
  let response: Response | undefined = await fetch(path, { ...request, redirect: "manual" }).catch(() => {
    throw new QueryError(NO_ANSWER, 0);
  });
  // A proxy may renew a session by redirects that lead back here. A POST would come back as a GET.
  if (response.type === "opaqueredirect") {
    response = isPost ? undefined : await fetch(path, request).catch(() => undefined);
  }
  if (response && !asksForLogin(response, isPost)) {
    isSignedOut.value = false;
    return response;
  }
  if (!request.signal?.aborted) isSignedOut.value = true;
  throw new QueryError(SIGNED_OUT, 0);
}

/** Waits while the server reads runs. Rejects with a QueryError. */
async function send(path: string, request: RequestInit, onProgress?: (progress: LoadingProgress) => void) {
  for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 1.5, LAST_RETRY_MS)) {
    const response = await reach(path, request);
    const { status } = response;
    if (status === 200) return response;
    const body = await bodyOf(response);
    if (status !== 202) throw new QueryError((body as Failure).error ?? `Status ${status}.`, status);
    onProgress?.((body as Loading).loading);
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}

/** Rejects with a QueryError, also when `signal` aborts it. */
export async function fetchQuery<Name extends QueryName>(
  name: Name,
  params: Params<Name>,
  signal?: AbortSignal,
  onProgress?: (progress: LoadingProgress) => void,
): Promise<Answer<Name>> {
  if (report) return report.answer(name, params) as Answer<Name>;
  return (await bodyOf(await send(queryPath(name, params), { signal }, onProgress))) as Answer<Name>;
}

export function post(name: "dashboard" | "export", params: object, body: object): Promise<Response> {
  const headers = { "Content-Type": "application/json" };
  return send(queryPath(name, params), { method: "POST", headers, body: JSON.stringify(body) });
}

export interface QueryState<Data> {
  data: Data | undefined;
  /** Says what went wrong and what to do. */
  error: string | undefined;
  /** That of the error. */
  status?: number;
  loading: boolean;
}

const IDLE_QUERIES_KEPT = 24;

/** One query, shared by every component that shows it. It is kept fresh only while some component does. */
function watchedQuery<Name extends QueryName>(name: Name, params: Params<Name>) {
  const state = signal<QueryState<Answer<Name>>>({ data: undefined, error: undefined, loading: true });
  let stop = () => {};

  function start() {
    const abort = new AbortController();
    let asking = false;
    // One request at a time: cancelling would starve a slow query about a run that keeps growing.
    const unsubscribe = dataVersion.subscribe(async () => {
      if (asking) return;
      asking = true;
      for (let asked = -1; asked !== dataVersion.peek(); ) {
        asked = dataVersion.peek();
        let { data } = state.peek();
        let failure: QueryError | undefined;
        state.value = { data, error: undefined, loading: true };
        try {
          data = await fetchQuery(name, params, abort.signal);
        } catch (error) {
          failure = error as QueryError;
        }
        if (abort.signal.aborted) return;
        state.value = { data, error: failure?.message, status: failure?.status, loading: false };
      }
      asking = false;
    });
    stop = () => {
      unsubscribe();
      abort.abort();
    };
  }

  const query = {
    state,
    users: 0,
    watch() {
      if (query.users++ === 0) start();
      return () => {
        if (--query.users === 0) stop();
      };
    },
  };
  return query;
}

type WatchedQuery<Name extends QueryName> = ReturnType<typeof watchedQuery<Name>>;

/** By path, least recently asked for first. */
const queries = new Map<string, WatchedQuery<QueryName>>();

function sharedQuery<Name extends QueryName>(name: Name, params: Params<Name>): WatchedQuery<Name> {
  const path = queryPath(name, params);
  const query = queries.get(path) ?? watchedQuery<QueryName>(name, params);
  queries.delete(path);
  queries.set(path, query);
  const idle = [...queries].filter(([, { users }]) => users === 0);
  for (const [oldPath] of idle.slice(0, -IDLE_QUERIES_KEPT)) queries.delete(oldPath);
  return query as WatchedQuery<Name>;
}

/**
 * Asks again when `dataVersion` changes, and keeps the old answer meanwhile.
 * An answer to other parameters is never returned. Null parameters ask nothing.
 */
export function useQuery<Name extends QueryName>(
  name: Name,
  params: Params<Name> | null,
): QueryState<Answer<Name>> {
  return useQueries(name, params ? [params] : [])[0] ?? { data: undefined, error: undefined, loading: false };
}

export function useQueries<Name extends QueryName>(
  name: Name,
  all: Params<Name>[],
): QueryState<Answer<Name>>[] {
  const paths = all.map((params) => queryPath(name, params)).join(" ");
  const watched = useMemo(() => all.map((params) => sharedQuery(name, params)), [paths]);
  useEffect(() => {
    const stops = watched.map((query) => query.watch());
    return () => {
      for (const stop of stops) stop();
    };
  }, [watched]);
  return watched.map((query) => query.state.value);
}
