import { useEffect } from "preact/hooks";

/** Hears every key on the page. The listener is the first one given, so it reads what changes through refs. */
export function useKeyDown(listener: (event: KeyboardEvent) => void): void {
  useEffect(() => {
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
