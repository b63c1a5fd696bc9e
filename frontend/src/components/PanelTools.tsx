import { toBlob } from "html-to-image";
import { useContext, useState } from "preact/hooks";
import { download, downloadCsv, fileName } from "../page/download";
import { themeColours } from "../page/theme";
import { panelLink, pin } from "../state/draft";
import { type Link, link, merged } from "../state/link";
import { Pinned, Subjects, useLink } from "../state/pinned";
import { Views } from "../state/viewList";
import type { Cell } from "../text/csv";
import { useConfirmation } from "./buttons";

const NOT_IN_IMAGES = ".panel-actions, .panel-tools";

export function PinButton({ panel, title, keys }: { panel: string; title: string; keys?(): Link }) {
  const [isPinned, confirm] = useConfirmation();
  const views = useContext(Views);
  const subjects = useContext(Subjects);
  const [failure, setFailure] = useState<string>();
  if (useContext(Pinned)) return null;
  async function onClick() {
    const shown = [...subjects.map((subject) => subject.keys), keys?.() ?? {}].map((own) => merged({}, own));
    setFailure(undefined);
    try {
      await pin(panel, Object.assign(panelLink(link.peek(), views), ...shown));
      confirm();
    } catch (error) {
      setFailure((error as Error).message);
    }
  }
  return (
    <>
      {failure && (
        <span class="error-text" role="alert">
          Not pinned. {failure}
        </span>
      )}
      <button type="button" class="tool" aria-label={`Pin ${title} to the dashboard`} onClick={onClick}>
        {isPinned ? "Pinned" : "Pin"}
      </button>
    </>
  );
}

/** Draws the nearest element around it that matches `of`. */
export function ImageButton({ title, of }: { title: string; of: string }) {
  const { run = "" } = useLink();
  async function onClick({ currentTarget }: Event) {
    const element = (currentTarget as Element).closest<HTMLElement>(of);
    const image =
      element &&
      (await toBlob(element, {
        backgroundColor: themeColours().panel,
        pixelRatio: 2,
        skipFonts: true,
        filter: (node) => !node.matches?.(NOT_IN_IMAGES),
      }));
    if (image) download(fileName([run, title], "png"), image);
  }
  return (
    <button type="button" class="tool" aria-label={`Download ${title} as an image`} onClick={onClick}>
      PNG
    </button>
  );
}

export function CsvButton({ title, rows }: { title: string; rows(): Cell[][] }) {
  const { run = "" } = useLink();
  const onClick = () => downloadCsv([run, title], rows());
  return (
    <button type="button" class="tool" aria-label={`Download ${title} as CSV`} onClick={onClick}>
      CSV
    </button>
  );
}
