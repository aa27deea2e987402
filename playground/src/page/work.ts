// What links and saved work hold. Both outlive this version of the site: tests/playground/stored
// has a sample of each, which must keep opening. A change that would break them needs a new FORMAT.
import { deflateSync, inflateSync, strFromU8, strToU8 } from "fflate";
import * as v from "valibot";
import { TRAIN_SETTINGS } from "../views/train-settings.ts";

const FORMAT = 1;
export const LONGEST_LINK = 8000; // characters after the #
export const LINK_PREFIX = "#share=";

export const VIEWS = ["graph", "build", "train"] as const;
export type ViewName = (typeof VIEWS)[number];

const finite = v.pipe(v.number(), v.finite());
const size = v.pipe(finite, v.minValue(0));

/** A reader's own table for Train, as the text that they opened or pasted. */
const TableFile = v.object({ name: v.string(), text: v.string() });
export type TableFile = v.InferOutput<typeof TableFile>;

/** An example as the reader has left it: its code, and the settings of its view. */
const Draft = v.object({
  code: v.string(),
  ...v.partial(
    v.object({
      moved: v.record(v.string(), finite),
      mistake: v.nullable(v.picklist(["overwrite", "unsorted", "stale"])),
      lr: v.nullable(size),
      done: v.boolean(),
      table: TableFile,
      ...TRAIN_SETTINGS,
    }),
  ).entries,
});
export type Draft = v.InferOutput<typeof Draft>;

const Work = v.object({
  format: v.literal(FORMAT),
  view: v.picklist(VIEWS),
  /** The example that each view has open. */
  open: v.record(v.picklist(VIEWS), v.string()),
  /** By "view/example". */
  drafts: v.record(v.string(), Draft),
});
export type Work = v.InferOutput<typeof Work>;

export const emptyWork = (): Work => ({ format: FORMAT, view: "graph", open: {}, drafts: {} });

/** The message of its error completes a sentence such as "This link …". */
export function readWork(read: () => string): Work {
  let stored: { format?: unknown } | undefined;
  try {
    stored = JSON.parse(read());
    return v.parse(Work, stored);
  } catch {
    const newer = Number(stored?.format) > FORMAT;
    throw new Error(newer ? "comes from a newer version of the playground" : "is damaged or cut short");
  }
}

export function toFragment(work: Work): string {
  const bytes = deflateSync(strToU8(JSON.stringify(work)), { level: 9 });
  const base64 = btoa(strFromU8(bytes, true));
  return LINK_PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export function fromFragment(fragment: string): Work {
  if (fragment.length > LONGEST_LINK) {
    throw new Error(`is longer than the limit of ${LONGEST_LINK.toLocaleString("en")} characters`);
  }
  const base64 = fragment.slice(LINK_PREFIX.length).replaceAll("-", "+").replaceAll("_", "/");
  return readWork(() => strFromU8(inflateSync(strToU8(atob(base64), true))));
}
