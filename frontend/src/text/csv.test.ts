import { expect, test } from "vitest";
import { csvText } from "./csv";

test.each(["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\tx", "＝1"])("%j stays text in a spreadsheet", (name) =>
  expect(csvText([[name]])).toBe(`"'${name}"\r\n`),
);

test("numbers stay exact, and what was not measured is empty", () => {
  expect(csvText([['a "b", c\nd', -0.1234567891, null, 0]])).toBe('"a ""b"", c\nd",-0.1234567891,,0\r\n');
});
