import type { Named } from "../api/types";
import { colourOf } from "../colours";

export function Swatch({ colour }: { colour: string }) {
  return <span class="swatch" style={{ background: colour }} />;
}

/** A name beside its colour. `withDomain` tells apart rows of the same name. */
export function Name({ named, withDomain }: { named: Named; withDomain?: boolean }) {
  return (
    <span class="name" title={named.domain ? `${named.name} (${named.domain})` : named.name}>
      {named.role && <Swatch colour={colourOf(named)} />}
      <bdi>{named.name}</bdi>
      {withDomain && named.domain && <bdi class="muted">{named.domain}</bdi>}
    </span>
  );
}
