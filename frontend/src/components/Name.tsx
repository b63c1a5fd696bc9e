import type { Named } from "../api/types";
import { colourOf } from "../page/colours";

export function Swatch({ colour }: { colour: string }) {
  return <span class="swatch" style={{ background: colour }} />;
}

/** oneDNN gives one name to making a primitive and to running it. Only the domain tells them apart. */
export const needsDomain = ({ role }: Named): boolean => role === "primitive";

/** A name beside its colour. `withDomain` tells apart rows of the same name. */
export function Name({ named, withDomain = needsDomain(named) }: { named: Named; withDomain?: boolean }) {
  return (
    <span class="name" title={named.domain ? `${named.name} (${named.domain})` : named.name}>
      {named.role && <Swatch colour={colourOf(named)} />}
      <bdi>{named.name}</bdi>
      {withDomain && named.domain && <bdi class="muted">{named.domain}</bdi>}
    </span>
  );
}
