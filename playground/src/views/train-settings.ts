// The Train view's part of a draft. Links and saved work hold these, so each keeps its meaning.
import * as v from "valibot";

const finite = v.pipe(v.number(), v.finite());
const size = v.pipe(finite, v.minValue(0));
const count = v.pipe(size, v.integer());

export const TRAIN_SETTINGS = {
  shape: v.picklist(["moons", "circles", "xor", "spiral", "three"]),
  noise: size,
  optimizer: v.picklist(["sgd", "momentum", "adam"]),
  rate: size,
  batch: count,
  added: v.array(v.tuple([finite, finite, count])),
};
