// What Python may say to the Train view.
import * as v from "valibot";
import { Failure, Picture } from "../page/replies.ts";

// Quicker than v.array, for the thousands of numbers in each picture of training.
const numbers = v.custom<number[]>((list) => Array.isArray(list) && list.every(Number.isFinite));

const Scored = v.object({
  points: v.array(v.tuple([v.number(), v.number(), v.number()])),
  loss: v.nullable(v.number()),
  accuracy: v.number(),
});
export const Snapshot = v.object({
  steps: v.number(),
  epochs: v.number(),
  parameters: v.number(),
  square: v.tuple([v.number(), v.number(), v.number(), v.number()]),
  labels: numbers,
  ownData: v.boolean(),
  training: Scored,
  heldOut: v.nullable(Scored),
  scores: v.array(numbers),
  columns: v.array(
    v.object({ neurons: v.array(v.object({ map: numbers, flat: v.boolean() })), weights: v.array(numbers) }),
  ),
  error: v.nullable(Failure),
});
export type Snapshot = v.InferOutput<typeof Snapshot>;

export const Inspection = v.object({ index: v.number(), loss: v.string(), picture: Picture });
export const Script = v.string();
