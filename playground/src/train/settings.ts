// The Train view's part of a draft. Links and saved work hold these, so each keeps its meaning.
import * as v from "valibot";

const finite = v.pipe(v.number(), v.finite());
const size = v.pipe(finite, v.minValue(0));
const count = v.pipe(size, v.integer());
const kind = v.picklist(["number", "category"]);

/** The reader's choices about their table, with columns by index. Work of format 2 holds only some. */
export const Reading = v.partial(
  v.object({
    target: count,
    features: v.array(count),
    kinds: v.record(v.string(), v.picklist([...kind.options, "verbatim"])),
    decimal: v.picklist([".", ","]),
    header: v.boolean(),
    /** The table's first line, and the lines to leave out. */
    start: count,
    skip: v.array(count),
    delimiter: v.picklist([",", ";", "\t", "|", " "]),
  }),
);
export type Reading = v.InferOutput<typeof Reading>;

export const TRAIN_SETTINGS = {
  shape: v.picklist(["moons", "circles", "xor", "spiral", "three", "curve", "hills", "table"]),
  noise: size,
  reading: Reading,
  standardise: v.boolean(),
  /** What the `y` of the code holds. */
  predicts: kind,
  optimizer: v.picklist(["sgd", "momentum", "adam"]),
  rate: size,
  batch: count,
  /** Clicked points: across, up and class. */
  added: v.array(v.tuple([finite, finite, count])),
  /** The name of the data on which they were clicked. */
  addedTo: v.string(),
  /** The features that run across and up the map. */
  axes: v.tuple([count, count]),
  picture: v.picklist(["map", "fit"]),
};
