/** Owns the stretch of time in view, and moves it at once, in a short flight, or for as long as a key is held. */

import { type Signal, signal } from "@preact/signals";
import type { Span } from "../../api/types";
import { between, boundsOf, clamp, pan, zoom } from "./viewport";

export type Motion = "in" | "out" | "left" | "right";

const FLIGHT_MS = 220;
const ZOOM_PER_S = 30;
const WIDTHS_PER_S = 1.3;
/** A tap moves as far as a hold of this length. */
const TAP_S = 0.08;
const EASING_S = 0.05;
/** A stalled frame must not turn into a leap. */
const MAX_FRAME_S = 0.1;

export class Camera {
  readonly view: Signal<Span>;
  /** Where keys zoom, as a fraction of the width. */
  anchor = 0.5;
  private flight: { from: Span; to: Span; startMs: number } | null = null;
  /** For each held key, the seconds of motion that its press has already paid for. */
  private readonly held = new Map<Motion, number>();
  /** Seconds of motion still to be played out. */
  private readonly owed = { zoomS: 0, panS: 0 };
  private request = 0;
  private lastMs = 0;

  /** `onMove` hears of every move but `show`, with the view that it leads to. */
  constructor(
    view: Span,
    public durationNs: number,
    private readonly onMove: (view: Span) => void = () => {},
  ) {
    this.view = signal(clamp(view, this.bounds));
  }

  get bounds(): Span {
    return boundsOf(this.durationNs);
  }

  get destination(): Span {
    return this.flight?.to ?? this.view.peek();
  }

  /** Follows a link or a prop. */
  show(view: Span): void {
    this.stop();
    this.view.value = clamp(view, this.bounds);
  }

  jump(view: Span): void {
    this.flight = null;
    this.view.value = clamp(view, this.bounds);
    this.onMove(this.view.peek());
  }

  fly(view: Span): void {
    this.stop();
    const to = clamp(view, this.bounds);
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) {
      this.view.value = to;
    } else {
      this.flight = { from: this.view.peek(), to, startMs: performance.now() };
      this.wake();
    }
    this.onMove(to);
  }

  zoomBy(factor: number, anchor: number): void {
    this.jump(zoom(this.view.peek(), factor, anchor, this.bounds));
  }

  panBy(widths: number): void {
    this.jump(pan(this.view.peek(), widths, this.bounds));
  }

  hold(motion: Motion): void {
    if (this.held.has(motion)) return;
    this.held.set(motion, TAP_S);
    this.owe(motion, TAP_S);
    this.flight = null;
    this.wake();
  }

  release(motion?: Motion): void {
    if (motion) this.held.delete(motion);
    else this.held.clear();
  }

  stop(): void {
    cancelAnimationFrame(this.request);
    this.request = 0;
    this.flight = null;
    this.held.clear();
    this.owed.zoomS = this.owed.panS = 0;
  }

  private owe(motion: Motion, seconds: number): void {
    const axis = motion === "in" || motion === "out" ? "zoomS" : "panS";
    this.owed[axis] += motion === "in" || motion === "left" ? -seconds : seconds;
  }

  private wake(): void {
    if (this.request) return;
    this.lastMs = performance.now();
    this.request = requestAnimationFrame(this.advance);
  }

  private readonly advance = (): void => {
    const nowMs = performance.now();
    const elapsedS = Math.min((nowMs - this.lastMs) / 1000, MAX_FRAME_S);
    this.lastMs = nowMs;
    const going = this.flight ? this.advanceFlight(this.flight, nowMs) : this.advanceKeys(elapsedS);
    this.request = going ? requestAnimationFrame(this.advance) : 0;
  };

  private advanceFlight({ from, to, startMs }: NonNullable<Camera["flight"]>, nowMs: number): boolean {
    const progress = (nowMs - startMs) / FLIGHT_MS;
    if (progress >= 1) this.flight = null;
    this.view.value = progress >= 1 ? to : between(from, to, 1 - (1 - progress) ** 3);
    return progress < 1;
  }

  private advanceKeys(elapsedS: number): boolean {
    for (const [motion, paidS] of this.held) {
      this.owe(motion, Math.max(0, elapsedS - paidS));
      this.held.set(motion, Math.max(0, paidS - elapsedS));
    }
    const share = 1 - Math.exp(-elapsedS / EASING_S);
    const { zoomS, panS } = this.owed;
    if (this.held.size === 0 && Math.abs(zoomS) + Math.abs(panS) < 0.001) return false;
    this.owed.zoomS -= zoomS * share;
    this.owed.panS -= panS * share;
    const zoomed = zoom(this.view.peek(), ZOOM_PER_S ** (zoomS * share), this.anchor, this.bounds);
    this.jump(pan(zoomed, WIDTHS_PER_S * panS * share, this.bounds));
    return true;
  }
}
