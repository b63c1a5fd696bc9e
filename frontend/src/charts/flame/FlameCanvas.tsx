import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { TipFacts } from "../../components/Facts";
import { needsDomain } from "../../components/Name";
import { hideTip, showTip, useTipCleanup } from "../../components/Tooltip";
import { colourOf } from "../../page/colours";
import { themeColours } from "../../page/theme";
import { formatCount, formatSeconds, formatShare } from "../../text/format";
import { filterMatcher } from "../../text/search";
import { useSize } from "../useSize";
import { type CallNode, pathTo } from "./callTree";
import { type Frame, frameAt, layOut, neighbour } from "./flameLayout";
import { FRAME_HEIGHT_PX, type FrameStyle, paintFrames } from "./flamePaint";

interface Props {
  focus: CallNode;
  filter: string;
  frameStyle?: FrameStyle;
  onFocus(branch: CallNode): void;
}

function FrameTip({ branch }: { branch: CallNode }) {
  const { name, domain, count, total_s, self_s } = branch.node;
  const facts = [
    { label: "Total", value: formatSeconds(total_s) },
    { label: "Share of the thread", value: formatShare(total_s, pathTo(branch)[0].node.total_s) },
    ...(self_s === null ? [] : [{ label: "Self", value: formatSeconds(self_s) }]),
    ...(count === null ? [] : [{ label: "Calls", value: formatCount(count) }]),
  ];
  return <TipFacts title={needsDomain(branch.node) ? `${name} · ${domain}` : name} facts={facts} />;
}

const BY_NAME: FrameStyle = {
  colour: ({ node }) => colourOf(node),
  figure: ({ node }) => formatSeconds(node.total_s),
  tip: (branch) => <FrameTip branch={branch} />,
};

export function FlameCanvas({ focus, filter, frameStyle = BY_NAME, onFocus }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const [activeId, setActiveId] = useState<string>();
  const { widthPx } = useSize(element);
  const rows = useMemo(() => layOut(focus, widthPx), [focus, widthPx]);
  const active = rows.flat().find(({ branch }) => branch.id === activeId);
  const colours = themeColours();
  useTipCleanup();

  useLayoutEffect(() => {
    const matches = filterMatcher(filter);
    const isHighlighted = ({ branch }: Frame) => branch.depth >= focus.depth && matches(branch.node.name);
    if (canvas.current && widthPx) paintFrames(canvas.current, rows, isHighlighted, frameStyle, colours);
  }, [rows, filter, frameStyle, colours]);

  function under({ clientX, clientY }: MouseEvent): Frame | undefined {
    const box = canvas.current?.getBoundingClientRect();
    return box && frameAt(rows, Math.floor((clientY - box.top) / FRAME_HEIGHT_PX), clientX - box.left);
  }

  function point(frame: Frame | undefined, pointer?: MouseEvent) {
    setActiveId(frame?.branch.id);
    const box = canvas.current?.getBoundingClientRect();
    if (!frame || !box) return hideTip();
    const x = pointer?.clientX ?? box.left + frame.leftPx;
    const y = pointer?.clientY ?? box.top + (frame.branch.depth + 0.7) * FRAME_HEIGHT_PX;
    showTip(x, y, frameStyle.tip(frame.branch));
  }

  function onKeyDown(event: KeyboardEvent) {
    const from = active ?? rows[focus.depth][0];
    if (event.key === "Enter") onFocus(from.branch);
    else if (event.key === "Escape" && focus.parent) onFocus(focus.parent);
    else if (event.key.startsWith("Arrow") && !event.altKey) point(neighbour(rows, from, event.key) ?? from);
    else return;
    event.preventDefault();
  }

  return (
    <div class="flame-scroller">
      <div ref={element} class="flame">
        <canvas
          ref={canvas}
          tabIndex={0}
          aria-label="Flame graph. Arrows move, Enter zooms in and Escape zooms out."
          style={{ height: `${rows.length * FRAME_HEIGHT_PX}px`, cursor: active ? "pointer" : undefined }}
          onMouseMove={(event) => point(under(event), event)}
          onMouseLeave={() => point(undefined)}
          onFocus={() => active || point(rows[focus.depth][0])}
          onBlur={() => point(undefined)}
          onKeyDown={onKeyDown}
          onClick={(event) => {
            const frame = under(event);
            if (frame) onFocus(frame.branch);
          }}
        />
        {active && (
          <div
            class="flame-outline"
            style={{
              left: `${active.leftPx}px`,
              top: `${active.branch.depth * FRAME_HEIGHT_PX}px`,
              width: `${active.widthPx}px`,
              height: `${FRAME_HEIGHT_PX - 1}px`,
            }}
          />
        )}
      </div>
    </div>
  );
}
