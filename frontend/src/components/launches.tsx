import { useContext } from "preact/hooks";
import type { RunKey } from "../api/queries";
import type { LaunchInfo, Notice, RunInfo } from "../api/types";
import { type Replace, showInstead } from "../state/launches";
import { Pinned } from "../state/pinned";
import type { Polled } from "../state/polling";
import { TextButton } from "./buttons";
import { Select } from "./controls";
import { NoticeLine } from "./Notices";

function launchText({ launch, start_unix_s, formats }: LaunchInfo): string {
  if (start_unix_s === null) return `${launch} · ${formats.join(", ")}`;
  const start = new Date(start_unix_s * 1000);
  return `${launch} · ${start.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}`;
}

/** Nothing where there is no choice. */
export function LaunchSelect({
  label,
  run,
  onChange,
}: {
  label: string;
  run: RunInfo;
  onChange(id: string): void;
}) {
  const options = run.launches.map((own) => ({ value: own.id, text: launchText(own) }));
  if (!options.some(({ value }) => value === run.launch_id)) {
    options.splice(run.launch, 0, { value: run.launch_id, text: `${run.launch} · before it was resumed` });
  }
  return options.length < 2 ? null : (
    <Select label={label} value={run.launch_id} options={options} onChange={onChange} />
  );
}

export function newerLaunch({ launches, launch, launch_id }: RunInfo): LaunchInfo | undefined {
  const newest = launches.at(-1);
  return newest && newest.launch >= launch && newest.id !== launch_id ? newest : undefined;
}

/** For where a choice of launches, or the offer of a newer one, already says that there are several. */
export const withoutLaunchNote = (notices: Notice[]) =>
  notices.filter(({ code }) => code !== "several-launches");

interface OfferProps {
  runKey: RunKey;
  polled: Polled<RunInfo>;
  onShow?: Replace;
}

/** Offers the run's newest launch, if another is shown or is gone. A dashboard has one offer for all its panels. */
export function NewerLaunch({ runKey, polled: { data, error }, onShow = showInstead }: OfferProps) {
  const newer = data && newerLaunch(data);
  const isGone = error?.status === 400 && runKey.launch !== undefined;
  if (useContext(Pinned) || !(newer || isGone)) return null;
  const name = <bdi>{runKey.run}</bdi>;
  const show = () => onShow(runKey, { run: runKey.run, launch: isGone ? undefined : newer?.id });
  return (
    <NoticeLine severity="info" class="offer">
      {isGone ? (
        <>This launch of {name} cannot be opened.</>
      ) : newer?.launch === data?.launch ? (
        <>The training of {name} has been resumed since.</>
      ) : (
        <>A newer launch of {name} exists.</>
      )}{" "}
      <TextButton aria-label={`Show the newest launch of ${runKey.run}`} onClick={show}>
        Show the newest
      </TextButton>
    </NoticeLine>
  );
}
