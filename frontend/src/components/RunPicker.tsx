import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props {
  runs: string[];
  chosen: string;
  onChoose(run: string): void;
  label?: string;
}

/** The runs whose names hold every typed word, in any order and letter case. An exact name comes first. */
function matchingRuns(runs: string[], typed: string): string[] {
  const words = typed.toLowerCase().split(/\s+/);
  const matches = runs.filter((run) => words.every((word) => run.toLowerCase().includes(word)));
  return matches.sort((a, b) => Number(b === typed) - Number(a === typed));
}

/** A combobox: type to filter, arrows to move, Enter to choose. */
export function RunPicker({ runs, chosen, onChoose, label = "Run" }: Props) {
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  /** Null while the list is closed. */
  const [typed, setTyped] = useState<string | null>(null);
  const [active, setActive] = useState(0);
  const isOpen = typed !== null;
  const matches = matchingRuns(runs, typed ?? "");

  useLayoutEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active, isOpen]);

  // Selected, the name is replaced by whatever is typed next.
  useLayoutEffect(() => {
    if (!isOpen && document.activeElement === input.current) input.current?.select();
  }, [isOpen, chosen]);

  function open() {
    if (isOpen) return;
    setTyped("");
    setActive(Math.max(runs.indexOf(chosen), 0));
  }

  function choose(run: string | undefined) {
    if (run === undefined) return;
    setTyped(null);
    onChoose(run);
  }

  function onKeyDown(event: KeyboardEvent) {
    const move = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 }[event.key];
    if (event.key === "Escape") setTyped(null);
    else if (event.key === "Enter" && isOpen) choose(matches[active]);
    else if (move && isOpen) setActive(Math.max(Math.min(active + move, matches.length - 1), 0));
    else if (move || event.key === "Enter") open();
    else return;
    event.preventDefault();
  }

  return (
    <div class="field">
      <label for={id}>{label}</label>
      <div class="run-picker">
        <input
          ref={input}
          id={id}
          type="text"
          role="combobox"
          autocomplete="off"
          spellcheck={false}
          aria-autocomplete="list"
          aria-expanded={isOpen}
          aria-controls={`${id}-list`}
          aria-activedescendant={isOpen ? `${id}-${active}` : undefined}
          title={chosen}
          placeholder="Type to filter"
          value={typed ?? chosen}
          onFocus={(event) => event.currentTarget.select()}
          onClick={open}
          onBlur={() => setTyped(null)}
          onKeyDown={onKeyDown}
          onInput={(event) => {
            setTyped(event.currentTarget.value);
            setActive(0);
          }}
        />
        {isOpen && (
          // The input must keep the focus, or the list would close before the click.
          <div
            id={`${id}-list`}
            class="popup"
            role="listbox"
            tabIndex={-1}
            aria-label="Runs"
            onMouseDown={(event) => event.preventDefault()}
          >
            {matches.map((run, i) => (
              <button
                key={run}
                id={`${id}-${i}`}
                type="button"
                role="option"
                tabIndex={-1}
                class={run === chosen ? "chosen" : undefined}
                aria-selected={i === active}
                onClick={() => choose(run)}
              >
                {run}
              </button>
            ))}
            {matches.length === 0 && <p class="empty">No run matches.</p>}
          </div>
        )}
      </div>
    </div>
  );
}
