import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { fetchQuery, useQuery } from "../../api/client";
import type { Search, SliceRef } from "../../api/types";
import type { Camera } from "../../charts/timeline/camera";
import { isShortcut } from "../../charts/timeline/useKeys";
import { overlaps } from "../../charts/timeline/viewport";
import { useKeyDown } from "../../page/useKeyDown";
import { selection } from "../../state/link";
import { writeSlice } from "../../state/timeKeys";
import { formatCount } from "../../text/format";
import { changePlace, goTo, linkedFind, linkedSlice, linkedView } from "./linkState";

type Direction = "next" | "previous";

const TYPING_PAUSE_MS = 200;

/** The chosen slice, unless the user has since moved on from it; then the near edge of the view. */
function startingPoint(camera: Camera, direction: Direction) {
  const view = camera.destination;
  const slice = linkedSlice.peek();
  if (slice && slice.start_ns >= view.start_ns && slice.start_ns <= view.end_ns) return slice;
  return { start_ns: Math.max(0, Math.round(direction === "next" ? view.start_ns : view.end_ns)) };
}

function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

export function SearchBox({ camera }: { camera: Camera }) {
  const text = linkedFind.value ?? "";
  const settled = useSettled(text);
  const chosen = linkedSlice.value;
  const input = useRef<HTMLInputElement>(null);
  const [stepped, setStepped] = useState<{ search?: Search; error?: string }>({});
  // One walk for each search: its steps are taken in order, and dropped when the search changes.
  const walk = useMemo(
    () => ({ abort: new AbortController(), last: Promise.resolve(), reached: null as Search["match"] }),
    [text, selection.value],
  );
  useEffect(() => {
    setStepped({});
    return () => walk.abort.abort();
  }, [walk]);

  // Asked from the chosen slice, so that a link to a match also gets its position.
  const fromNs = useMemo(() => chosen?.start_ns ?? 0, [settled, selection.value]);
  const counted = useQuery(
    "search",
    text && text === settled ? { ...selection.value, text, direction: "next", start_ns: fromNs } : null,
  );

  function step(direction: Direction): void {
    if (!text) return;
    walk.last = walk.last.then(async () => {
      // A long match may start before the view and still be where the user is.
      const onMatch = walk.reached && isChosen(walk.reached) && overlaps(walk.reached, camera.destination);
      const from = (onMatch && linkedSlice.peek()) || startingPoint(camera, direction);
      try {
        const search = await fetchQuery(
          "search",
          { ...selection.peek(), ...from, text, direction },
          walk.abort.signal,
        );
        setStepped({ search });
        walk.reached = search.match;
        if (search.match) goTo(camera, search.match);
      } catch (error) {
        if (!walk.abort.signal.aborted) setStepped({ error: (error as Error).message });
      }
    });
  }

  useEffect(() => {
    if (!linkedView.peek() && !chosen) step("next");
  }, [walk]);

  useKeyDown((event) => {
    if (event.key !== "/" || !isShortcut(event)) return;
    event.preventDefault();
    input.current?.focus();
    input.current?.select();
  });

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter" && !event.isComposing) step(event.shiftKey ? "previous" : "next");
    // The first Escape keeps the search, and gives the keys back to the lanes.
    else if (event.key === "Escape") input.current?.blur();
    else return;
    event.preventDefault();
  }

  const total = counted.data?.total ?? stepped.search?.total;
  const position = [stepped.search, counted.data].find(
    (search) => search?.match && isChosen(search.match),
  )?.position;
  const error = stepped.error ?? counted.error;
  return (
    <search class="timeline-search">
      <input
        ref={input}
        type="search"
        aria-label="Find slices"
        placeholder="Find slices by name"
        spellcheck={false}
        value={text}
        onInput={(event) => changePlace(camera, { find: event.currentTarget.value || undefined })}
        onKeyDown={onKeyDown}
      />
      {text &&
        (["previous", "next"] as const).map((direction) => (
          <button
            key={direction}
            type="button"
            class={`button timeline-step-${direction}`}
            aria-label={direction === "next" ? "Next match" : "Previous match"}
            title={direction === "next" ? "Next match (Enter)" : "Previous match (Shift+Enter)"}
            disabled={total === 0}
            onClick={() => step(direction)}
          />
        ))}
      <output class={error ? "error-text" : "muted"}>{text && (error ?? tally(total, position))}</output>
    </search>
  );
}

function isChosen(match: SliceRef): boolean {
  const chosen = linkedSlice.value;
  return chosen !== null && writeSlice(chosen) === writeSlice(match);
}

function tally(total: number | undefined, position: number | null | undefined): string {
  if (total === undefined) return "Searching…";
  if (total === 0) return "No match";
  if (position) return `${formatCount(position)} of ${formatCount(total)}`;
  return `${formatCount(total)} ${total === 1 ? "match" : "matches"}`;
}
