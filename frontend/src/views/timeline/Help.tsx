import { useRef } from "preact/hooks";
import { isShortcut } from "../../charts/timeline/useKeys";
import { Button } from "../../components/buttons";
import { useKeyDown } from "../../page/useKeyDown";

const CONTROLS: [keys: string[], action: string][] = [
  [["Wheel", "W", "S"], "Zoom at the pointer"],
  [["Drag", "A", "D"], "Pan"],
  [["Shift + wheel"], "Scroll the lanes (or use the wheel over their names)"],
  [["Click", "Enter"], "Choose a slice"],
  [["Double-click", "F"], "Zoom to the slice or range"],
  [["←", "→"], "Previous or next slice in the row"],
  [["↑", "↓"], "Parent or first child"],
  [["Shift + drag"], "Add up a range of some lanes (on the axis: of all)"],
  [["/"], "Find by name; put it in quotes for an exact match"],
  [["0"], "Show the whole run"],
  [["Esc"], "Close the pane"],
];

/** Under the lanes while nothing is chosen. */
export function Hint() {
  return (
    <p class="timeline-hint muted">
      <kbd>Wheel</kbd> or <kbd>W</kbd> <kbd>S</kbd> to zoom · <kbd>Drag</kbd> or <kbd>A</kbd> <kbd>D</kbd> to
      pan · <kbd>Click</kbd> for details · <kbd>Double-click</kbd> to zoom to a slice ·{" "}
      <kbd>Shift + drag</kbd> to add up a range
    </p>
  );
}

export function Help() {
  const sheet = useRef<HTMLDivElement>(null);
  useKeyDown((event) => event.key === "?" && isShortcut(event) && sheet.current?.togglePopover());
  return (
    <>
      <Button popovertarget="timeline-help" title="Mouse and keys (?)">
        Keys
      </Button>
      <div ref={sheet} id="timeline-help" class="timeline-help" popover="auto">
        <h2>Mouse and keys</h2>
        <dl>
          {CONTROLS.map(([keys, action]) => (
            <div key={action}>
              <dt>
                {keys.map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{action}</dd>
            </div>
          ))}
        </dl>
      </div>
    </>
  );
}
