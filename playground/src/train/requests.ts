// What Python is told of a draft.
import type { Draft } from "../page/work.ts";

const DEFAULTS = { shape: "moons", noise: 0.15, optimizer: "adam", rate: 0.03, batch: 0 } as const;

export const settingsOf = (draft: Draft) => ({ ...DEFAULTS, ...draft });

/** What may change during a run. */
export function controlsOf(draft: Draft) {
  const { optimizer, rate, batch, added = [], addedTo, axes, picture } = settingsOf(draft);
  return { optimizer, rate, batch, added, addedTo, axes, picture };
}

/** What the data are made from. A change to any of it needs a new run. */
function sourceOf(draft: Draft) {
  const { shape, noise, table, reading = {}, standardise, predicts } = settingsOf(draft);
  return { shape, noise, standardise, predicts, ...(shape === "table" && { text: table?.text, reading }) };
}

export function sameData(a: Draft, b: Draft) {
  const [{ text: textA, ...restA }, { text: textB, ...restB }] = [sourceOf(a), sourceOf(b)];
  return textA === textB && JSON.stringify(restA) === JSON.stringify(restB);
}

/** Python forgets every earlier run but those in `keep`. */
export function startRequest(draft: Draft, run = 0, keep: number[] = []) {
  return { run, keep, code: draft.code, source: sourceOf(draft), controls: controlsOf(draft) };
}
