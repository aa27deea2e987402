// What the presets gave when the site was built. It is packed, since most of it is never looked at.
import { inflateSync, strFromU8, strToU8 } from "fflate";
import type { Rehearsed } from "../../build/rehearsal.ts";
import { isNarrow } from "./dom.ts";

export function rehearsalOf(key: string): Rehearsed | undefined {
  const packed = (isNarrow() && SITE.results[`${key}/narrow`]) || SITE.results[key];
  return packed && JSON.parse(strFromU8(inflateSync(strToU8(atob(packed), true))));
}
