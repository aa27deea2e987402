// What Python may say to the Train view. Its train_view.py and table_view.py explain each field.
import * as v from "valibot";
import { Failure, Picture } from "../page/replies.ts";
import { Reading } from "./settings.ts";

// Quicker than v.array, for the thousands of numbers in each picture of training.
const numbers = v.custom<number[]>((list) => Array.isArray(list) && list.every(Number.isFinite));
const numbersWithGaps = v.custom<(number | null)[]>(
  (list) => Array.isArray(list) && list.every((x) => x === null || Number.isFinite(x)),
);
const strings = v.array(v.string());

const Span = v.tuple([v.number(), v.number()]);
/** `range` is what the map covers, and `extent` what the data do. */
const Axis = v.object({ name: v.string(), range: Span, extent: Span, categories: strings });
export type Axis = v.InferOutput<typeof Axis>;

/** All that stays the same from step to step. */
const Scene = v.object({
  version: v.number(),
  source: v.picklist(["preset", "code", "table"]),
  name: v.string(),
  kind: v.picklist(["classes", "curve", "shaded", "fit"]),
  features: strings,
  inputs: strings,
  axes: numbers,
  across: Axis,
  up: Axis,
  target: Axis,
  /** Across, up, the target, and 1 if it is held out. */
  points: v.array(v.tuple([v.number(), v.number(), v.number(), v.number()])),
  rows: numbers,
  canAdd: v.boolean(),
  added: v.number(),
  standardised: v.boolean(),
  slice: v.string(),
  summary: v.string(),
  warning: v.string(),
  rule: v.string(),
  fault: v.string(),
  baseline: v.object({ answer: v.string(), score: v.number() }),
  parameters: v.number(),
});
export type Scene = v.InferOutput<typeof Scene>;

const Scored = v.object({ loss: v.nullable(v.number()), score: v.nullable(v.number()) });
export const Snapshot = v.object({
  /** Only if the page has not seen it. */
  scene: v.nullable(Scene),
  steps: v.number(),
  epochs: v.number(),
  training: Scored,
  heldOut: v.nullable(Scored),
  field: v.array(numbersWithGaps),
  blank: v.string(),
  columns: v.array(
    v.object({ neurons: v.array(v.object({ map: numbers, flat: v.boolean() })), weights: v.array(numbers) }),
  ),
  error: v.nullable(Failure),
});
export type Snapshot = v.InferOutput<typeof Snapshot>;

export const Inspection = v.object({
  place: v.tuple([v.number(), v.nullable(v.number())]),
  words: v.string(),
  answer: v.string(),
  picture: Picture,
});
export type Inspection = v.InferOutput<typeof Inspection>;

export const Script = v.object({ script: v.string() });
export const Recoded = v.object({ same: v.boolean() });
export const Failed = v.object({ failure: Failure });

export const Preview = v.object({
  columns: v.array(
    v.object({
      name: v.string(),
      role: v.picklist(["feature", "target", "unused"]),
      kind: v.picklist(["number", "category", "verbatim", ""]),
      found: v.string(),
      cells: strings,
    }),
  ),
  reading: Reading,
  /** The first lines of the file, with their numbers. */
  top: v.array(v.tuple([v.number(), v.string()])),
  rows: v.number(),
  summary: v.string(),
  problem: v.string(),
});
export type Preview = v.InferOutput<typeof Preview>;
