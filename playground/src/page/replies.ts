// What Python may say. The reader's code runs there and can forge any reply, so each is checked.
import * as v from "valibot";

// The player writes its markup into a document, and Save puts it in a file. So it must be made of
// shapes and text alone, with no style but the player's own.
const ATTRIBUTE = `(?:class|x|y|width|height|rx|d|points|viewBox|xmlns|xml:space|data-[a-z]+)=(?:"[^"<]*"|'[^'<]*')`;
const TAG = new RegExp(`</?(?:svg|g|rect|path|polygon|text)(?: ${ATTRIBUTE})*/?>`, "g");
const Shapes = v.pipe(
  v.string(),
  v.check(
    (markup) => !markup.replace(`<style>${SITE.graphStyle}</style>`, "<g>").replace(TAG, " ").includes("<"),
  ),
);

const Player = v.looseObject({
  svg: Shapes,
  frames: v.array(v.looseObject({ overlay: v.optional(Shapes), gathered: v.optional(Shapes) })),
});
export type PlayerData = v.InferOutput<typeof Player>;

export const Picture = v.nullable(
  v.union([
    v.object({ drawing: v.string() }),
    v.object({ player: Player, lines: v.array(v.nullable(v.number())) }),
  ]),
);
export type Picture = v.InferOutput<typeof Picture>;

export const Failure = v.object({ message: v.string(), trace: v.string(), line: v.nullable(v.number()) });
export type Failure = v.InferOutput<typeof Failure>;

export const Reply = v.union([
  v.object({ error: Failure }),
  v.object({ needsNumPy: v.literal(true) }),
  v.object({ result: v.unknown() }),
]);

export const GraphResult = v.object({
  picture: Picture,
  leaves: v.array(v.object({ key: v.string(), label: v.string(), value: v.number() })),
  backward: v.boolean(),
  /** The variables that hold a leaf with no label. */
  unlabelled: v.array(v.string()),
  gradsAreZero: v.boolean(),
  /** Where a nan or an inf comes from. */
  nonFinite: v.string(),
  /** The code fails with the sliders where they are. */
  error: v.nullable(Failure),
});
export type GraphResult = v.InferOutput<typeof GraphResult>;

const Report = v.object({
  summary: v.string(),
  done: v.boolean(),
  stages: v.record(v.string(), v.picklist(["right", "wrong", "not reached"])),
  faults: v.array(v.object({ title: v.string(), rows: v.array(v.tuple([v.string(), v.string()])) })),
  notes: v.array(v.string()),
});
export type Report = v.InferOutput<typeof Report>;
export type BuildResult = v.InferOutput<typeof BuildResult>;
export const BuildResult = v.object({
  report: v.nullable(Report),
  /** Whether each earlier stage passes. After an error in one, the list stops short. */
  passed: v.array(v.boolean()),
  picture: Picture,
  error: v.nullable(Failure),
});
