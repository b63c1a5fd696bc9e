import { expect, test } from "vitest";
import cases from "../../../tests/cases/search.json";
import { searchMatcher } from "./search";

test.each(cases)("$text finds $name: $matches", ({ text, name, matches }) =>
  expect(searchMatcher(text)(name)).toBe(matches),
);
