export interface DragHandlers {
  /** Called once the pointer has gone further than a shaky click would. */
  move(event: PointerEvent): void;
  end?(outcome: "click" | "drag" | "cancelled"): void;
}

const CLICK_SLOP_PX = 4;

/** Follows the pointer from a press until it is let go, inside the element or not. */
export function followDrag(press: PointerEvent, handlers: DragHandlers): void {
  const element = press.currentTarget as HTMLElement;
  const listening = new AbortController();
  let moved = false;
  const listen = (
    type: "pointermove" | "pointerup" | "pointercancel",
    listener: (event: PointerEvent) => void,
  ) =>
    element.addEventListener(type, (event) => event.pointerId === press.pointerId && listener(event), {
      signal: listening.signal,
    });
  const finish = (event: PointerEvent) => {
    listening.abort();
    handlers.end?.(event.type === "pointercancel" ? "cancelled" : moved ? "drag" : "click");
  };

  element.setPointerCapture(press.pointerId);
  listen("pointermove", (event) => {
    moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > CLICK_SLOP_PX;
    if (moved) handlers.move(event);
  });
  listen("pointerup", finish);
  listen("pointercancel", finish);
}
