/** The Timeline view's state, which is all in the link. */

import { computed } from "@preact/signals";
import type { SliceRef, Track } from "../../api/types";
import type { Camera } from "../../charts/timeline/camera";
import { layOut } from "../../charts/timeline/lanes";
import { reveal } from "../../charts/timeline/viewport";
import { adjust, type Changes, linkKey } from "../../state/link";
import {
  readFolded,
  readRange,
  readSlice,
  readView,
  type SliceKey,
  writeSlice,
  writeView,
} from "../../state/timeKeys";

const [from, to, slice, range, folded, top] = ["from", "to", "slice", "range", "folded", "top"].map(linkKey);

export const linkedView = computed(() => readView(from.value, to.value));
export const linkedSlice = computed(() => readSlice(slice.value));
export const linkedRange = computed(() => readRange(range.value));
export const linkedFolds = computed(() => readFolded(folded.value));
export const linkedScrollPx = computed(() => Number(top.value) || 0);
export const linkedFind = linkKey("find");

/** Also writes the view down, which would otherwise be worked out anew from the keys that change. */
export function changePlace(camera: Camera, changes: Changes): void {
  adjust({ ...writeView(camera.destination), ...changes });
}

export function setFolds(keys: Iterable<string>): void {
  adjust({ folded: [...keys].join(",") || undefined });
}

export function choose(camera: Camera, ref: SliceRef | null): void {
  changePlace(camera, { slice: ref ? writeSlice(ref) : undefined, range: undefined });
}

export function goTo(camera: Camera, ref: SliceRef): void {
  choose(camera, ref);
  camera.fly(reveal(camera.destination, ref));
}

/** Opens the headings that hide a slice. */
export function unfoldTo({ track, depth }: SliceKey, tracks: Track[]): void {
  const folds = linkedFolds.peek();
  if (layOut(tracks, [], folds).some((lane) => lane.track?.id === track && depth < lane.rows)) return;
  const parents = layOut(tracks, [], new Set()).find((lane) => lane.track?.id === track)?.parents ?? [];
  setFolds([...folds].filter((key) => !parents.includes(key)));
}
