import type { Comparison, Difference } from "../../api/types";
import { RichText } from "../../components/Headline";
import { Panel } from "../../components/Panel";
import { tipProps, useTipCleanup } from "../../components/Tooltip";
import { formatValue } from "../../text/format";

interface Props {
  comparison: Comparison;
  label: string;
  differences: Difference[];
}

export function differenceRows({ before_name, after_name }: Comparison, differences: Difference[]) {
  return [
    ["figure", before_name, after_name],
    ...differences.map(({ label, before, after }) => [label, before, after]),
  ];
}

function ValueCells({ difference: { before, after, unit } }: { difference: Difference }) {
  return (
    <>
      <td class="number">{formatValue(before, unit)}</td>
      <td class="number">{formatValue(after, unit)}</td>
    </>
  );
}

function SideHeadings({ comparison }: { comparison: Comparison }) {
  return [comparison.before_name, comparison.after_name].map((name) => (
    <th key={name} class="number" scope="col">
      <bdi>{name}</bdi>
    </th>
  ));
}

export function SideBySide({ comparison, label, differences }: Props) {
  useTipCleanup();
  return (
    <table class="side-by-side" aria-label={label}>
      <thead>
        <tr>
          <th scope="col">Figure</th>
          <SideHeadings comparison={comparison} />
        </tr>
      </thead>
      <tbody>
        {differences.map((difference, i) => (
          <tr key={i}>
            <th scope="row">
              {difference.help ? (
                <button type="button" class="has-help" {...tipProps(difference.help)}>
                  {difference.label}
                </button>
              ) : (
                difference.label
              )}
            </th>
            <ValueCells difference={difference} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function ExactChanges({ comparison }: { comparison: Comparison }) {
  const { exact, unit } = comparison;
  return (
    <Panel
      id="exact"
      title="Exact changes"
      csv={() =>
        differenceRows(
          comparison,
          exact.flatMap(({ subject, differences }) =>
            differences.map((each) => ({ ...each, label: `${subject.join("")}: ${each.label}` })),
          ),
        )
      }
      subtitle={`Calls${unit ? " a step" : ""}, shapes, data types and kernels. Noise has no part in these.`}
    >
      {exact.length === 0 ? (
        <p class="empty">None, among what both sides recorded.</p>
      ) : (
        <div class="exact-scroller">
          <table class="side-by-side" aria-label="Exact changes">
            <thead>
              <tr>
                <th scope="col">Where</th>
                {unit && <th scope="col">Phase</th>}
                <th scope="col">What</th>
                <SideHeadings comparison={comparison} />
              </tr>
            </thead>
            <tbody>
              {exact.flatMap(({ subject, phase, differences }, i) =>
                differences.map((difference) => (
                  <tr key={`${i} ${difference.label}`}>
                    <th scope="row">
                      <RichText text={subject} />
                    </th>
                    {unit && <td>{phase ?? "between steps"}</td>}
                    <td>{difference.label}</td>
                    <ValueCells difference={difference} />
                  </tr>
                )),
              )}
            </tbody>
          </table>
        </div>
      )}
    </Panel>
  );
}
