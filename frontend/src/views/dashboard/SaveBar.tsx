import { useState } from "preact/hooks";
import { dataVersion, report, useQuery } from "../../api/client";
import type { Notice } from "../../api/types";
import { Button, TextButton } from "../../components/buttons";
import { Select } from "../../components/controls";
import { ErrorNotice, NoticeList } from "../../components/Notices";
import { download } from "../../page/download";
import { dashboardName, draft, UNEDITED } from "../../state/draft";
import { navigate } from "../../state/link";
import { nameFor } from "./edits";
import { saveDraft } from "./saving";
import type { OpenDashboard } from "./useDashboard";

export function SaveBar({ open: { dashboard, isAwaited, lacksLaunchIds, type } }: { open: OpenDashboard }) {
  const { data, error } = useQuery("dashboards", {});
  const opened = dashboardName.value;
  const [typed, setTyped] = useState<string>();
  const [outcome, setOutcome] = useState<Notice>();
  const [isSaving, setSaving] = useState(false);
  const folder = data?.folder ?? "itt-dashboards";
  const name = typed ?? opened ?? nameFor(dashboard.title);
  const listed = data?.dashboards ?? [];
  const isEdited = draft.value !== undefined;

  const hasNews = isEdited || lacksLaunchIds || name !== (opened ?? name);
  const isOutdated = outcome?.code === "saved" && isEdited;

  function saveAsFile() {
    const file = `${name}.json`;
    download(file, new Blob([JSON.stringify(dashboard, null, 2), "\n"], { type: "application/json" }));
    const why =
      report || data?.may_save !== false
        ? ""
        : " TensorBoard saves it itself only if it is started with `--itt_allow_save`.";
    const text = `Downloaded. Put it at \`${folder}/${file}\` under the logdir, and everyone will see it in this list.`;
    setOutcome({ code: "downloaded", severity: "info", text: text + why });
  }

  async function save() {
    if (data?.may_save === false) return saveAsFile();
    setSaving(true);
    setOutcome(undefined);
    // As a draft, it stays on screen until the saved one has come.
    type({});
    try {
      await saveDraft(name, dashboard);
      setOutcome({ code: "saved", severity: "info", text: `Saved as \`${folder}/${name}.json\`.` });
    } catch (failure) {
      setOutcome({ code: "not-saved", severity: "error", text: `Not saved. ${(failure as Error).message}` });
    }
    setSaving(false);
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
        {lacksLaunchIds && !report && (
          <span class="muted">
            It follows its runs as they are recorded again. Save it to keep these launches.
          </span>
        )}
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
        <Button disabled={isSaving || isAwaited || !hasNews} onClick={save}>
          Save
        </Button>
        <Button disabled={dashboard.panels.length === 0} onClick={saveAsFile}>
          Download
        </Button>
      </div>
      {outcome && !isOutdated ? <NoticeList notices={[outcome]} /> : <ErrorNotice text={error} />}
    </>
  );
}
