import { useEffect, useRef, useState } from "preact/hooks";
import { useConfirmation } from "../components/buttons";
import { address } from "../state/link";

export function CopyLink() {
  const [copied, confirm] = useConfirmation();
  const [toCopyByHand, setToCopyByHand] = useState<string>();
  const button = useRef<HTMLButtonElement>(null);
  const box = useRef<HTMLInputElement>(null);

  useEffect(() => {
    box.current?.focus();
    box.current?.select();
  }, [toCopyByHand]);

  async function copy() {
    const text = address();
    try {
      await navigator.clipboard.writeText(text);
      confirm();
    } catch {
      // Browsers give no clipboard to plain HTTP hosts or to a TensorBoard inside a notebook.
      setToCopyByHand(text);
    }
  }

  return (
    <div class="copy-link">
      <button ref={button} type="button" class="button" aria-live="polite" onClick={copy}>
        {copied ? "Copied" : "Copy link"}
      </button>
      {toCopyByHand && (
        <label class="popup">
          The browser does not let this page copy. Press Ctrl+C or ⌘C.
          <input
            ref={box}
            type="text"
            readOnly
            value={toCopyByHand}
            onBlur={() => setToCopyByHand(undefined)}
            onKeyDown={(event) => event.key === "Escape" && button.current?.focus()}
          />
        </label>
      )}
    </div>
  );
}
