import { useId } from "preact/hooks";

interface Props<Value> {
  label: string;
  value: Value;
  options: { value: Value; text: string }[];
  onChange(value: Value): void;
}

export function Select<Value>({ label, value, options, onChange }: Props<Value>) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select
        id={id}
        value={options.findIndex((option) => option.value === value)}
        onChange={(event) => onChange(options[event.currentTarget.selectedIndex].value)}
      >
        {options.map(({ text }, i) => (
          <option key={i} value={i}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

/** A few choices, all in sight. Real radio buttons bring the keyboard with them. */
export function Segments<Value>({ label, value, options, onChange }: Props<Value>) {
  const group = useId();
  return (
    <div class="segments" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option.text}>
          <input
            type="radio"
            name={group}
            checked={option.value === value}
            onChange={() => onChange(option.value)}
          />
          {option.text}
        </label>
      ))}
    </div>
  );
}

export function FilterBox({ text = "", onText }: { text?: string; onText(text: string): void }) {
  return (
    <input
      type="search"
      aria-label="Filter by name"
      placeholder="Filter by name"
      spellcheck={false}
      value={text}
      onInput={(event) => onText(event.currentTarget.value)}
    />
  );
}
