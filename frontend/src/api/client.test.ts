import { afterEach, expect, test, vi } from "vitest";
import { fetchQuery, queryPath } from "./client";

function serve(...answers: (Response | Error)[]) {
  vi.stubGlobal("fetch", async () => {
    const answer = answers.shift();
    if (answer instanceof Error) throw answer;
    return answer;
  });
}

afterEach(() => vi.unstubAllGlobals());

test("a query's path is relative, sorted and escaped", () => {
  expect(queryPath("table", { run: "a/b&c", epoch: 0, phase: undefined, by: "op" })).toBe(
    "v1/table?by=op&epoch=0&run=a%2Fb%26c",
  );
});

test("it reports progress until the run has been read", async () => {
  const loading = { fraction: 0.5, text: "Reading" };
  serve(Response.json({ loading }, { status: 202 }), Response.json({ curves: [] }));
  const onProgress = vi.fn();
  expect(await fetchQuery("loss", { run: "a" }, undefined, onProgress)).toEqual({ curves: [] });
  expect(onProgress.mock.calls).toEqual([[loading]]);
});

test.each([
  [Response.json({ error: "No such run." }, { status: 404 }), 404, /^No such run/],
  [new Response("<h1>Sign in</h1>", { status: 404 }), 0, /status 404.*proxy/],
  [new Response("<h1>Sign in</h1>"), 0, /login has expired/],
  [Response.json({ error: "Forbidden" }, { status: 403 }), 0, /login has expired/],
  [new TypeError("Failed to fetch"), 0, /does not answer/],
])("a failure says where it lies (%#)", async (answer, status, text) => {
  serve(answer);
  const message = expect.stringMatching(text);
  await expect(fetchQuery("runs", {})).rejects.toMatchObject({ status, message });
});
