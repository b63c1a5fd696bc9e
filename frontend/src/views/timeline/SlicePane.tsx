import type { QueryState } from "../../api/client";
import type { SliceDetails, Track } from "../../api/types";
import { Name } from "../../components/Name";
import { formatNs, formatShare } from "../../format";
import { showRow } from "../../state/link";
import type { Camera } from "./camera";
import { writeSlice } from "./linkKeys";
import { Pane } from "./Pane";
import { changePlace, choose } from "./place";
import { exactTime } from "./ticks";
import { frame, lengthNs } from "./viewport";

interface Props {
  camera: Camera;
  query: QueryState<SliceDetails>;
  tracks: Track[];
}

type Fact = { label: string; value: string | number | null | undefined };

function Facts({ facts }: { facts: Fact[] }) {
  const known = facts.filter(({ value }) => value !== null && value !== undefined && value !== "");
  if (known.length === 0) return null;
  return (
    <dl>
      {known.map(({ label, value }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function ownFacts(slice: SliceDetails, tracks: Track[]): Fact[] {
  const durationNs = lengthNs(slice);
  const track = tracks.find(({ id }) => id === slice.track);
  const timed = durationNs > 0 && slice.self_ns !== null;
  return [
    {
      label: "Duration",
      value: slice.unfinished
        ? `at least ${formatNs(durationNs)}`
        : durationNs
          ? formatNs(durationNs)
          : "instant",
    },
    {
      label: "Self",
      value: timed ? `${formatNs(slice.self_ns)} (${formatShare(slice.self_ns ?? 0, durationNs)})` : null,
    },
    { label: "Start", value: exactTime(slice.start_ns) },
    { label: "Epoch", value: slice.epoch },
    { label: "Step", value: slice.step === null ? slice.phase : `${slice.phase ?? ""} ${slice.step}`.trim() },
    { label: "Module", value: slice.module },
    { label: track?.kind === "thread" ? "Thread" : "Track", value: track && (track.name || track.tid) },
    { label: "Rank", value: tracks.some(({ rank }) => rank !== track?.rank) ? track?.rank : null },
  ];
}

function Ancestors({ camera, slice }: { camera: Camera; slice: SliceDetails }) {
  if (slice.ancestors.length === 0) return null;
  return (
    <nav aria-label="Called from">
      <h3>Called from</h3>
      {slice.ancestors.toReversed().map((ancestor) => (
        <button
          key={writeSlice(ancestor)}
          type="button"
          onClick={() => {
            choose(camera, ancestor);
            camera.fly(frame(ancestor));
          }}
        >
          <Name named={ancestor} />
          <span class="muted">{formatNs(lengthNs(ancestor))}</span>
        </button>
      ))}
    </nav>
  );
}

export function SlicePane({ camera, query: { data: slice, error }, tracks }: Props) {
  const heading = slice && (
    <>
      <h2>
        <Name named={slice} withDomain={false} />
      </h2>
      <span class="muted">{[slice.role, slice.domain].filter(Boolean).join(" · ")}</span>
      {slice.unfinished && (
        <span class="timeline-warning">Unfinished: the recording stops before its end.</span>
      )}
      <button type="button" class="text-button" onClick={() => showRow(slice)}>
        Show in Ops
      </button>
      <button
        type="button"
        class="text-button"
        onClick={() => changePlace(camera, { find: `"${slice.name}"` })}
      >
        Find all
      </button>
    </>
  );
  return (
    <Pane
      label="Slice"
      heading={heading}
      onZoom={slice && (() => camera.fly(frame(slice)))}
      onClose={() => choose(camera, null)}
    >
      {error && (
        <p class="empty" role="alert">
          {error}
        </p>
      )}
      {!error && !slice && <p class="empty waiting">Loading the slice…</p>}
      {!error && slice && (
        <div class="timeline-details">
          <Facts facts={ownFacts(slice, tracks)} />
          <Ancestors camera={camera} slice={slice} />
          <Facts facts={slice.facts} />
        </div>
      )}
    </Pane>
  );
}
