import { expect, test } from "vitest";
import { hashWith, parseHash } from "./hash";

test.each(["a/b", "a&b=c#d", "50% + 1", "注意 (x)*!'", "two\nlines", ""])("%j survives a link", (run) => {
  const hash = hashWith("", { run });
  expect(hash).toMatch(/^#itt&p\.itt\.v=1&p\.itt\.run=[\w%.-]*$/);
  expect(parseHash(hash)).toEqual({ link: { run }, version: 1 });
});

test("TensorBoard's own tokens stay and our old ones go", () => {
  expect(hashWith("#scalars&smoothing=0.6&p.itt.epoch=2", { run: "a", phase: undefined })).toBe(
    "#scalars&smoothing=0.6&p.itt.v=1&p.itt.run=a",
  );
});

test("a link that was cut, or written by hand or by a later release, can be read", () => {
  expect(parseHash("#itt&p.itt.run=a+b&p.itt.view=%E6%B").link.run).toBe("a+b");
  expect(parseHash("#itt&p.itt.v=2").version).toBe(2);
});
