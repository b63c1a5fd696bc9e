/** One subject's figures, section by section. */

import type { ComponentChildren } from "preact";
import type { HardwareMetric, HardwareRow } from "../../api/types";
import { Panel } from "../../components/Panel";
import { tipProps, useTipCleanup } from "../../components/Tooltip";
import { FigureTip } from "./FigureTip";
import { doubtAbout, figureOf, figureText, measured } from "./figures";
import { chooseMetric } from "./linkState";

interface Props {
  subject: HardwareRow;
  gauges: HardwareMetric[];
  /** The key of the metric in the plots. */
  plotted?: string;
  vectorExtensions: string | null;
  /** Further panels for the same row. */
  children?: ComponentChildren;
}

const SECTIONS: { section: HardwareMetric["section"]; title: string }[] = [
  { section: "cores", title: "Cores" },
  { section: "memory", title: "Memory" },
];

function depthOf(gauge: HardwareMetric, shown: HardwareMetric[]): number {
  const parent = shown.find(({ key }) => key === gauge.parent);
  return parent ? depthOf(parent, shown) + 1 : 0;
}

function figureProps({ subject, plotted }: Props, gauge: HardwareMetric) {
  const marks = [subject.flags.includes(gauge.key) && "past", doubtAbout(subject, gauge.key) && "doubted"];
  return {
    class: marks.filter(Boolean).join(" "),
    "aria-pressed": gauge.key === plotted,
    onClick: () => chooseMetric(gauge.key),
    ...tipProps(<FigureTip subject={subject} gauge={gauge} />),
  };
}

/** Each share has a bar of its own, because measured shares seldom add up to a whole. */
function Shares(props: Props) {
  const { subject, gauges } = props;
  return (
    <div class="shares">
      {gauges.map((gauge) => (
        <button key={gauge.key} type="button" {...figureProps(props, gauge)}>
          <span style={{ paddingLeft: `${depthOf(gauge, gauges) * 14}px` }}>{gauge.label}</span>
          <span class="share-track">
            <span
              class="share-bar"
              style={{ width: `${Math.min(figureOf(subject, gauge.key) ?? 0, 100)}%` }}
            />
            {gauge.threshold !== null && <span class="share-limit" style={{ left: `${gauge.threshold}%` }} />}
          </span>
          <span class="reading">{figureText(subject, gauge)}</span>
        </button>
      ))}
    </div>
  );
}

function Figures(props: Props) {
  return (
    <div class="figures">
      {props.gauges.map((gauge) => (
        <button key={gauge.key} type="button" {...figureProps(props, gauge)}>
          <span class="muted">{gauge.label}</span>
          <span class="reading">{figureText(props.subject, gauge)}</span>
        </button>
      ))}
    </div>
  );
}

export function Breakdown(props: Props) {
  useTipCleanup();
  const own = measured(props.gauges, [props.subject]);
  const of = (section: HardwareMetric["section"]) => own.filter((gauge) => gauge.section === section);
  const lists = SECTIONS.filter(({ section }) => of(section).length > 0);
  return (
    <div class="hardware-breakdown panel-group">
      {of("top_down").length > 0 && (
        <Panel id="top-down" title="Top-down" subtitle="ticks mark Intel's thresholds">
          <Shares {...props} gauges={of("top_down")} />
        </Panel>
      )}
      {of("vectors").length > 0 && (
        <Panel
          id="vectors"
          title="Vectorisation"
          footer={props.vectorExtensions && `This CPU offers ${props.vectorExtensions}.`}
          subtitle={of("vectors")[0].source === "sampling" ? "shares of time" : "shares of operations"}
        >
          <Shares {...props} gauges={of("vectors")} />
        </Panel>
      )}
      {lists.length > 0 && (
        <div class="hardware-stack panel-group">
          {lists.map(({ section, title }) => (
            <Panel key={title} id={section ?? undefined} title={title}>
              <Figures {...props} gauges={of(section)} />
            </Panel>
          ))}
        </div>
      )}
      {props.children}
    </div>
  );
}
