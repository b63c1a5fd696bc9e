import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type uPlot from "uplot";
import { Legend } from "../../components/Facts";
import { hideTip, showTip, useTipCleanup } from "../../components/Tooltip";
import { themeColours } from "../../page/theme";
import { useSize } from "../useSize";
import { type Bars, createBarPlot } from "./barPlot";

interface Props {
  label: string;
  /** Memoise it: a new object redraws the chart. */
  bars: Bars;
  heightPx?: number;
  tip(index: number): ComponentChildren;
  onOpen(index: number): void;
}

/** To the keyboard it is a slider over the bars: arrows move, and Enter opens one. */
export function BarChart({ label, bars, heightPx = 190, tip, onOpen }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const highlight = useRef(Object.assign(document.createElement("div"), { className: "bar-highlight" }));
  const [active, setActive] = useState<number | null>(null);
  const { widthPx } = useSize(element);
  const colours = themeColours();
  const count = bars.labels.length;
  const lines = (bars.lines ?? []).map(({ label, colour }) => ({
    label: `${label} (right axis)`,
    colour,
    line: true,
  }));
  useTipCleanup();

  useLayoutEffect(() => {
    if (!element.current || !widthPx) return;
    const created = createBarPlot(element.current, bars, { width: widthPx, height: heightPx }, colours);
    created.under.append(highlight.current);
    plot.current = created;
    return () => created.destroy();
  }, [bars, widthPx, heightPx, colours]);

  useLayoutEffect(() => {
    highlight.current.hidden = active === null;
    highlight.current.style.left = `${(100 * (active ?? 0)) / count}%`;
    highlight.current.style.width = `${100 / count}%`;
  });

  function indexAt({ clientX }: MouseEvent): number | null {
    const box = plot.current?.over.getBoundingClientRect();
    const index = box ? Math.floor(((clientX - box.left) / box.width) * count) : -1;
    return index >= 0 && index < count ? index : null;
  }

  function point(index: number | null, pointer?: MouseEvent) {
    setActive(index);
    const box = plot.current?.over.getBoundingClientRect();
    if (index === null || !box) hideTip();
    else
      showTip(
        pointer?.clientX ?? box.left + ((index + 1) * box.width) / count,
        pointer?.clientY ?? box.top,
        tip(index),
      );
  }

  function onKeyDown(event: KeyboardEvent) {
    const at = active ?? 0;
    const page = Math.ceil(count / 10);
    const moves: Record<string, number> = {
      ArrowLeft: at - 1,
      ArrowRight: at + 1,
      PageUp: at - page,
      PageDown: at + page,
      Home: 0,
      End: count - 1,
    };
    if (event.key === "Enter") onOpen(at);
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    point(Math.max(Math.min(moves[event.key], count - 1), 0));
  }

  return (
    <div class="chart">
      <div
        ref={element}
        style={{ height: `${heightPx}px`, cursor: active === null ? undefined : "pointer" }}
        role="slider"
        tabIndex={0}
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={count - 1}
        aria-valuenow={active ?? 0}
        aria-valuetext={bars.labels[active ?? 0]}
        onMouseMove={(event) => point(indexAt(event), event)}
        onMouseLeave={() => point(null)}
        onFocus={() => active === null && point(0)}
        onBlur={() => point(null)}
        onKeyDown={onKeyDown}
        onClick={(event) => {
          const index = indexAt(event);
          if (index !== null) onOpen(index);
        }}
      />
      <Legend entries={[...bars.stacks, ...lines]} />
    </div>
  );
}
