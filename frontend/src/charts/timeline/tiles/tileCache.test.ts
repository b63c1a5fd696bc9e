import { expect, test } from "vitest";
import type { Span } from "../../../api/types";
import { span } from "./synthetic";
import { type Cached, TileCache } from "./tileCache";

const DURATION_NS = 500_000; // The root's zoom is 10.
const START = span(0, 500);

function harness(capacity?: number) {
  type Request = {
    key: string;
    signal?: AbortSignal;
    resolve(tile: Cached): void;
    reject(error: Error): void;
  };
  const requests: Request[] = [];
  const cache = new TileCache<Cached>(
    ({ zoom, index }, signal) =>
      new Promise((resolve, reject) => requests.push({ key: `${zoom}/${index}`, signal, resolve, reject })),
    () => {},
    capacity,
  );
  const draw = (view: Span, zoom = 0) => {
    const zooms = new Set(cache.cover(0, view, zoom, DURATION_NS).map((part) => part.zoom));
    return { zooms: [...zooms], ...cache.endFrame() };
  };
  const answer = async (complete = false) => {
    for (const request of requests.splice(0)) request.resolve({ complete, size: 900 });
    await Promise.resolve();
  };
  const visit = async (view: Span) => {
    while (draw(view).loading) await answer();
  };
  return { cache, requests, draw, answer, visit };
}

test("the root is drawn until the wanted tile arrives", async () => {
  const { requests, draw, answer } = harness();
  expect(draw(START)).toMatchObject({ zooms: [], loading: true });
  await answer();
  expect(draw(START)).toMatchObject({ zooms: [10], loading: true });
  expect(requests.map((request) => request.key)).toEqual(["0/0"]);
  await answer();
  expect(draw(START)).toMatchObject({ zooms: [0], loading: false });
});

test("a complete tile serves every closer zoom", async () => {
  const { draw, answer } = harness();
  draw(START);
  await answer(true);
  expect(draw(span(9000, 9500))).toMatchObject({ zooms: [10], loading: false });
});

test("finer tiles stay on show after a zoom out", async () => {
  const { draw, visit } = harness();
  await visit(START);
  expect(draw(span(0, 1000), 1)).toMatchObject({ zooms: [0, 10], loading: true });
});

test("a request is cancelled when the view leaves its tile", async () => {
  const { requests, draw, visit } = harness();
  await visit(START);
  draw(span(1024, 1500));
  draw(span(4096, 4500));
  expect(requests.map((request) => request.signal?.aborted)).toEqual([true, false]);
});

test("when the run grows, old tiles stay on show and even complete ones are fetched again", async () => {
  const { cache, draw, answer } = harness();
  draw(START);
  await answer(true);
  cache.invalidate();
  expect(draw(START)).toMatchObject({ zooms: [10], loading: true });
});

test("a tile that was on its way when the run grew is shown, and fetched again", async () => {
  const { cache, draw, answer } = harness();
  draw(START);
  cache.invalidate();
  await answer(true);
  expect(draw(START)).toMatchObject({ zooms: [10], loading: true });
});

test("a failure is reported, and the tile is asked for again only on a retry", async () => {
  const { cache, requests, draw, visit } = harness();
  await visit(START);
  draw(span(1024, 1500));
  requests.pop()?.reject(new Error("disk on fire"));
  await Promise.resolve();
  expect(draw(span(1024, 1500))).toEqual({ zooms: [10], loading: false, failure: "disk on fire" });
  cache.retry();
  expect(draw(span(1024, 1500))).toMatchObject({ loading: true, failure: null });
});

test("the tiles unused for longest are dropped, but never those in view", async () => {
  const { draw, visit } = harness(5000);
  for (let index = 0; index < 10; index++) await visit(span(index * 512, index * 512 + 500));
  expect(draw(span(8 * 512, 8 * 512 + 500)).loading).toBe(false);
  expect(draw(START)).toMatchObject({ zooms: [10], loading: true });

  const tiny = harness(1);
  await tiny.visit(START);
  expect(tiny.draw(START).zooms).toEqual([0]);
});
