import { useQuery } from "../../api/client";
import type { Selection } from "../../api/queries";
import type { OpenedPart, PartFunction } from "../../api/types";
import { TextButton } from "../../components/buttons";
import { Swatch } from "../../components/Name";
import { ErrorNotice, withCode } from "../../components/Notices";
import { CLOCK_COLOURS, type ClockPart } from "../../page/colours";
import { adjust, showView, toggledIn } from "../../state/link";
import { useLink } from "../../state/pinned";
import { counted, DASH, formatSeconds, formatShare, joined } from "../../text/format";

const FEW_SAMPLES = 100;
const LEAST_SHARE = 0.005;

/** The parts that the link has opened, and how to open or close one. */
function useOpenParts() {
  const open = useLink().open?.split(",") ?? [];
  return {
    open,
    toggle: (part: ClockPart) => adjust({ open: toggledIn(open, part).join(",") || undefined }),
  };
}

function Row({ own, whole_s }: { own: PartFunction; whole_s: number }) {
  const show = () =>
    showView({ view: "ops", as: "python", filter: own.name, thread: own.workers ? "worker" : undefined });
  const where = joined(", ", [
    own.caller && `from ${own.caller}`,
    own.workers > 0 && `in ${counted(own.workers, "worker")}`,
  ]);
  return (
    <tr>
      <th scope="row">
        <TextButton title="Show it in the flame graph" onClick={show}>
          <bdi>{own.name}</bdi>
        </TextButton>{" "}
        <bdi class="muted">{where}</bdi>
      </th>
      <td title={own.file ?? undefined}>
        <bdi>{own.source}</bdi>
      </td>
      <td>
        {own.lines
          .filter(({ share }) => share >= own.share / 10)
          .map(({ line, callee, share }) => (
            <div key={`${line} ${callee}`}>
              <bdi>{joined(": ", [line && `line ${line}`, callee])}</bdi>{" "}
              <span class="muted">· {formatSeconds(share * whole_s)}</span>
            </div>
          ))}
      </td>
      <td class="number">{formatSeconds(own.share * whole_s)}</td>
      <td class="number">{formatShare(own.share, 1)}</td>
      <td class="number">{own.blocked_share === null ? DASH : formatShare(own.blocked_share, 1)}</td>
    </tr>
  );
}

function Functions({ part, label, whole_s }: { part: OpenedPart; label: string; whole_s: number }) {
  const listed = part.functions.filter(({ share }) => share >= LEAST_SHARE);
  const rest = 1 - part.unsampled_share - listed.reduce((sum, { share }) => sum + share, 0);
  const remainders = { "Before sampling began": part.unsampled_share, "Other functions": rest };
  return (
    <div class="opened-functions">
      <table aria-label={`Functions in ${label}`}>
        <thead>
          <tr>
            <th>Function</th>
            <th>Defined at</th>
            <th>Where in it, and what is called there</th>
            <th class="number">{part.steps ? "A step" : "Time"}</th>
            <th class="number">Share</th>
            <th class="number">Blocked</th>
          </tr>
        </thead>
        <tbody>
          {listed.map((own, i) => (
            <Row key={i} own={own} whole_s={whole_s} />
          ))}
          {Object.entries(remainders)
            .filter(([, share]) => share >= LEAST_SHARE)
            .map(([name, share]) => (
              <tr key={name} class="muted">
                <td colSpan={3}>{name}</td>
                <td class="number">{formatSeconds(share * whole_s)}</td>
                <td class="number">{formatShare(share, 1)}</td>
                <td />
              </tr>
            ))}
        </tbody>
      </table>
      <p class="muted">
        {joined(" ", [
          `Divided by ${counted(part.samples, "sample")} of Python stacks${part.samples < FEW_SAMPLES ? ", so only roughly" : ""}.`,
          "A function's time includes the libraries that it called.",
          listed.some(({ workers }) => workers) && "A wait for workers goes to what they ran meanwhile.",
        ])}
      </p>
    </div>
  );
}

/** The parts that hold no model, each opening into the functions that ran in it. */
export function OpenedParts({
  selection,
  labelOf,
}: {
  selection: Selection;
  labelOf(part: ClockPart): string;
}) {
  const { data, error } = useQuery("python_parts", selection);
  const { open, toggle } = useOpenParts();
  const phases = useQuery("run", { run: selection.run, launch: selection.launch }).data?.phases ?? [];
  const isOfSeveralPhases = !selection.phase && selection.step === undefined && phases.length > 1;
  if (!data) return <ErrorNotice text={error} />;
  if (data.parts.length + data.notices.length === 0) return null;
  return (
    <div class="opened-parts">
      {data.notices.map(({ code, text }) => (
        <p key={code} class="muted">
          These parts do not open into Python functions. {withCode(text)}
        </p>
      ))}
      {data.parts.map((part) => {
        const [label, whole_s] = [labelOf(part.part), part.time_s / (part.steps ?? 1)];
        return (
          <div key={part.part}>
            <button type="button" aria-expanded={open.includes(part.part)} onClick={() => toggle(part.part)}>
              <Swatch colour={CLOCK_COLOURS[part.part]} />
              <span>
                <strong>{label}</strong> {formatSeconds(whole_s)}
                {part.steps && (isOfSeveralPhases ? " a step over all phases" : " a step")}
                {part.lead && <>, {withCode(part.lead.text)}</>}
              </span>
            </button>
            {open.includes(part.part) && <Functions part={part} label={label} whole_s={whole_s} />}
          </div>
        );
      })}
    </div>
  );
}
