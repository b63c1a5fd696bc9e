import type { JSX } from "preact";
import { useState } from "preact/hooks";

type Props = JSX.IntrinsicElements["button"];

export function Button(props: Props) {
  return <button type="button" {...props} class={`button ${props.class ?? ""}`} />;
}

/** Looks like a link. */
export function TextButton(props: Props) {
  return <button type="button" {...props} class={`text-button ${props.class ?? ""}`} />;
}

const CONFIRMATION_MS = 2000;

/** For a button that says "Done" for a moment. */
export function useConfirmation(): [isShown: boolean, confirm: () => void] {
  const [isShown, setShown] = useState(false);
  function confirm() {
    setShown(true);
    setTimeout(() => setShown(false), CONFIRMATION_MS);
  }
  return [isShown, confirm];
}
