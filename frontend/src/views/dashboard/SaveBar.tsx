import { useState } from "preact/hooks";
import { dataVersion, post, report, useQuery } from "../../api/client";
import type { Dashboard, Notice } from "../../api/types";
import { Button, TextButton } from "../../components/buttons";
import { Select } from "../../components/controls";
import { ErrorNotice, NoticeList } from "../../components/Notices";
import { download } from "../../page/download";
import { dashboardName, draft } from "../../state/draft";
import { link, navigate } from "../../state/link";
import { nameFor } from "./edits";

const UNEDITED = { draft: undefined, revision: undefined };

export function SaveBar({ dashboard }: { dashboard: Dashboard }) {
  const { data, error } = useQuery("dashboards", {});
  const opened = dashboardName.value;
  const [typed, setTyped] = useState<string>();
  const [outcome, setOutcome] = useState<Notice>();
  const name = typed ?? opened ?? nameFor(dashboard.title);
  const listed = data?.dashboards ?? [];
  const isEdited = draft.value !== undefined;

  function saveAsFile() {
    const file = `${name}.json`;
    download(file, new Blob([JSON.stringify(dashboard, null, 2), "\n"], { type: "application/json" }));
    const why =
      report || data?.may_save
        ? ""
        : " TensorBoard saves it itself only if it is started with `--itt_allow_save`.";
    const text = `Downloaded. Put it at \`${data?.folder}/${file}\` under the logdir, and everyone will see it in this list.`;
    setOutcome({ code: "downloaded", severity: "info", text: text + why });
  }

  async function save() {
    if (!data?.may_save) return saveAsFile();
    try {
      await post(
        "dashboard",
        { name, revision: name === opened ? link.peek().revision : undefined },
        dashboard,
      );
      dataVersion.value++;
      navigate({ dashboard: name, ...UNEDITED });
      setOutcome({ code: "saved", severity: "info", text: `Saved as \`${data.folder}/${name}.json\`.` });
    } catch (failure) {
      setOutcome({ code: "not-saved", severity: "error", text: (failure as Error).message });
    }
  }

  function open(own: string | undefined) {
    setTyped(undefined);
    setOutcome(undefined);
    dataVersion.value++;
    navigate({ dashboard: own, ...UNEDITED });
  }

  return (
    <>
      <div class="view-controls">
        <Select
          label="Dashboard"
          value={opened}
          options={[
            { value: undefined, text: "New" },
            ...listed.map((each) => ({
              value: each.name,
              text: each.title ? `${each.title} (${each.name})` : each.name,
            })),
          ]}
          onChange={open}
        />
        <span class="spacer" />
        {isEdited && (
          <>
            <span class="muted">Not saved. The link holds these changes.</span>
            <TextButton onClick={() => open(opened)}>Discard changes</TextButton>
          </>
        )}
        <label class="field">
          <span class="muted">File name</span>
          <input
            type="text"
            size={18}
            value={name}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </label>
        <Button disabled={!isEdited && name === (opened ?? name)} onClick={save}>
          Save
        </Button>
        <Button disabled={dashboard.panels.length === 0} onClick={saveAsFile}>
          Download
        </Button>
      </div>
      {outcome ? <NoticeList notices={[outcome]} /> : <ErrorNotice text={error} />}
    </>
  );
}
