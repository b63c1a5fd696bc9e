/** Paints the rows of one lane: their pixels as stretched lines, then labels, marks and unfinished ends. */

import type { Named, Span } from "../../../api/types";
import { colourOf, TEXT_ON_COLOUR } from "../../../page/colours";
import type { ThemeColours } from "../../../page/theme";
import { searchMatcher } from "../../../text/search";
import { fitLabel } from "../../fitLabel";
import { isMark, type SliceTile } from "../tiles/slices";
import type { TilePart } from "../tiles/tileCache";
import { type Box, rasterRow } from "./raster";
import type { Surface } from "./surface";

export interface Rows {
  parts: TilePart<SliceTile>[];
  count: number;
  /** Of depth 0, from the top of the canvas. */
  topPx: number;
  rowPx: number;
}

interface SliceStyle {
  colour: string;
  pixel: number;
  dimmed: boolean;
}

const DIMMED_ALPHA = 0.16;
const LABEL_PADDING_PX = 3;
const MIN_LABEL_PX = 26;
const MIN_LABELLED_ROW_PX = 14;
const FADE_PX = 36;
const MAX_MEASUREMENTS = 20_000;

function pixelOf(colour: string, alpha: number): number {
  const channels = [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(new Uint8Array([...channels, alpha * 255]).buffer)[0];
}

export class SlicePainter {
  private readonly strip = document.createElement("canvas");
  private readonly widths = new Map<string, number>();
  private styles = new WeakMap<Named, SliceStyle>();
  private find = "";
  private font = "";
  private matches = searchMatcher("");

  /** Slices whose names do not match are dimmed. */
  setFind(find: string): void {
    if (find === this.find) return;
    this.find = find;
    this.matches = searchMatcher(find);
    this.styles = new WeakMap();
  }

  paint(surface: Surface, theme: ThemeColours, view: Span, zoom: number, rows: Rows): void {
    const { context, width, height, px } = surface;
    const edge = (depth: number) => px(rows.topPx + depth * rows.rowPx);
    const depths = Array.from({ length: rows.count }, (_, depth) => depth).filter(
      (depth) => edge(depth + 1) > Math.max(edge(depth), 0) && edge(depth) < height,
    );
    if (depths.length === 0) return;

    const image = new ImageData(width, depths.length);
    const pixels = new Uint32Array(image.data.buffer);
    const style = {
      zoom,
      minLabelWidth: px(MIN_LABEL_PX),
      pixelOf: (named: Named) => this.styleOf(named).pixel,
    };
    const boxes = depths.map((depth, line) =>
      rasterRow(pixels.subarray(line * width, (line + 1) * width), rows.parts, depth, view, style),
    );
    if (this.strip.width < width) this.strip.width = width;
    if (this.strip.height < depths.length) this.strip.height = depths.length;
    this.strip.getContext("2d")?.putImageData(image, 0, 0);

    if (context.font !== this.font || this.widths.size > MAX_MEASUREMENTS) this.widths.clear();
    this.font = context.font;
    const labelled = rows.rowPx >= MIN_LABELLED_ROW_PX;
    depths.forEach((depth, line) => {
      const top = edge(depth);
      const rowHeight = edge(depth + 1) - top - (labelled ? surface.hairline : 0);
      context.drawImage(this.strip, 0, line, width, 1, 0, top, width, rowHeight);
      for (const box of boxes[line]) {
        if (box.slice.unfinished && box.slice.end_ns <= view.end_ns)
          paintUnfinishedEnd(surface, theme, box, top, rowHeight);
        if (isMark(box.slice)) this.paintMark(surface, theme, box, top, rowHeight);
        else if (labelled) this.paintLabel(surface, theme, box, top + rowHeight / 2);
      }
    });
  }

  private styleOf(named: Named): SliceStyle {
    let style = this.styles.get(named);
    if (!style) {
      const colour = colourOf(named);
      const dimmed = !this.matches(named.name);
      style = { colour, dimmed, pixel: pixelOf(colour, dimmed ? DIMMED_ALPHA : 1) };
      this.styles.set(named, style);
    }
    return style;
  }

  private paintLabel({ context, px }: Surface, theme: ThemeColours, box: Box, middle: number): void {
    const measure = (text: string) => {
      if (!this.widths.has(text)) this.widths.set(text, context.measureText(text).width);
      return this.widths.get(text) ?? 0;
    };
    const { named, unfinished } = box.slice;
    const room = box.right - box.left - 2 * px(LABEL_PADDING_PX);
    const label = fitLabel(unfinished ? `${named.name} (unfinished)` : named.name, room, measure);
    context.fillStyle = this.styleOf(named).dimmed ? `${theme.muted}a0` : TEXT_ON_COLOUR;
    context.fillText(label, Math.round((box.left + box.right - measure(label)) / 2), Math.ceil(middle + 0.5));
  }

  private paintMark(surface: Surface, theme: ThemeColours, box: Box, top: number, height: number): void {
    const { context } = surface;
    const { colour, dimmed } = this.styleOf(box.slice.named);
    const [x, y, radius] = [box.left, top + height / 2, Math.max(height / 3, 2)];
    context.beginPath();
    context.moveTo(x, y - radius);
    context.lineTo(x + radius, y);
    context.lineTo(x, y + radius);
    context.lineTo(x - radius, y);
    context.closePath();
    context.globalAlpha = dimmed ? DIMMED_ALPHA : 1;
    context.fillStyle = colour;
    context.strokeStyle = theme.text;
    context.lineWidth = surface.hairline;
    context.fill();
    context.stroke();
    context.globalAlpha = 1;
  }
}

/** The slice fades out where the record of it stops. */
function paintUnfinishedEnd(
  { context, px }: Surface,
  theme: ThemeColours,
  box: Box,
  top: number,
  height: number,
): void {
  const length = Math.min(px(FADE_PX), (box.right - box.left) / 2);
  const fade = context.createLinearGradient(box.right - length, 0, box.right, 0);
  fade.addColorStop(0, `${theme.panel}00`);
  fade.addColorStop(1, theme.panel);
  context.fillStyle = fade;
  context.fillRect(box.right - length, top, length, height);
}
