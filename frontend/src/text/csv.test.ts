import { expect, test } from "vitest";
import cases from "../../../tests/cases/formulas.json";
import { csvText } from "./csv";

test.each(cases)("$text stays text in a spreadsheet", ({ text, is_formula }) =>
  expect(csvText([[text]])).toBe(`"${is_formula ? "'" : ""}${text}"\r\n`),
);

test("numbers stay exact, and what was not measured is empty", () => {
  expect(csvText([['a "b", c\nd', -0.1234567891, null, 0]])).toBe('"a ""b"", c\nd",-0.1234567891,,0\r\n');
});
