// What links, files and saved work hold. They outlive this version of the site: the samples in
// tests/playground/stored must keep opening. Whatever an older site would misread needs a new FORMAT.
import { deflateSync, inflateSync, strFromU8, strToU8 } from "fflate";
import * as v from "valibot";
import { TRAIN_SETTINGS } from "../train/settings.ts";

const FORMAT = 3;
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
      /** What its author last wrote in Share's form for an exercise. */
      wording: v.object({ title: v.string(), task: v.string() }),
      table: TableFile,
      ...TRAIN_SETTINGS,
    }),
  ).entries,
});
export type Draft = v.InferOutput<typeof Draft>;

/** An example that is not the site's: a teacher's, a hand-in, or a copy of a draft that was replaced. */
const Exercise = v.object({
  title: v.string(),
  /** Plain text. A copy has none, and shows its preset's note. */
  task: v.optional(v.string()),
  /** The id of the preset that it was made from. In Build, that decides the stage. */
  preset: v.string(),
  start: Draft,
});
export type Exercise = v.InferOutput<typeof Exercise>;

/** Format 2 has fewer choices about a table, and format 1 has no exercises and no tables. */
const Work = v.object({
  format: v.pipe(
    v.picklist([1, 2, FORMAT]),
    v.transform(() => FORMAT),
  ),
  view: v.picklist(VIEWS),
  /** The example that each view has open. */
  open: v.record(v.picklist(VIEWS), v.string()),
  /** Both by "view/example". The other stages of an exercise in Build are "build/example/stage". */
  drafts: v.record(v.string(), Draft),
  exercises: v.optional(v.record(v.string(), Exercise), () => ({})),
});
export type Work = v.InferOutput<typeof Work>;

export const emptyWork = (): Work => ({ format: FORMAT, view: "graph", open: {}, drafts: {}, exercises: {} });

/** Equal drafts give equal text. The tick is left out, since it is the page's doing. */
function essence({ done: _, moved = {}, ...rest }: Draft) {
  return JSON.stringify(
    Object.entries({ ...rest, moved })
      .filter(([, x]) => x !== undefined)
      .sort(),
  );
}

export const same = (a: Draft, b?: Draft) => a === b || (b !== undefined && essence(a) === essence(b));

/** The id follows the content (FNV-1a), so the same exercise always gets the same link. */
export function idOf(...parts: Exercise[]) {
  let hash = 0x811c9dc5;
  const bytes = strToU8(
    parts.map(({ title, task, preset, start }) => [title, task, preset, essence(start)]).join(),
  );
  for (const byte of bytes) hash = Math.imul(hash ^ byte, 0x01000193);
  return `exercise-${(hash >>> 0).toString(36)}`;
}

/** The message of its error completes a sentence such as "This link …". */
export function readWork(read: () => unknown): Work {
  let stored: { format?: unknown } | undefined;
  try {
    stored = read() as typeof stored;
    return v.parse(Work, stored);
  } catch {
    const newer = Number(stored?.format) > FORMAT;
    throw new Error(newer ? "comes from a newer version of the playground" : "is damaged or cut short");
  }
}

/** Links from micrograd 0.3 have the lesson's stages beside an exercise, and not inside it. */
export function gatherStages(work: Work): Work {
  const { drafts, exercises, open } = work;
  const [key, exercise] = Object.entries(exercises).find(([key]) => key.startsWith("build/")) ?? [];
  for (const [from, draft] of Object.entries(drafts)) {
    const stage = /^build\/(stage-\d+)$/.exec(from)?.[1];
    const to = stage === exercise?.preset ? key : `${key}/${stage}`;
    if (!key || !stage || !to || drafts[to]) continue;
    drafts[to] = draft;
    delete drafts[from];
    if (open.build === stage) open.build = to.slice("build/".length);
  }
  return work;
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
  return gatherStages(readWork(() => JSON.parse(strFromU8(inflateSync(strToU8(atob(base64), true))))));
}
