// A slider and a number for each labelled leaf.
import { make } from "../page/dom.ts";
import type { GraphResult } from "../page/replies.ts";

type Leaf = GraphResult["leaves"][number];

/** A round number that leaves room on both sides of `value`. */
function reach(value: number) {
  const size = Math.abs(value);
  if (size === 0 || (size >= 0.05 && size < 4)) return 5;
  const decade = 10 ** Math.floor(Math.log10(size));
  return decade * ([2, 5, 10, 20].find((n) => n * decade >= 1.5 * size) ?? 20);
}

export class Sliders {
  private rows = new Map<string, { element: HTMLElement; set(value: number): void }>();

  constructor(
    private parent: HTMLElement,
    private onMove: (key: string, value: number) => void,
  ) {}

  /** The rows stay while the leaves do, so that a drag is not cut off. */
  show(leaves: Leaf[], moved: Record<string, number> = {}) {
    const name = ({ key, label }: Leaf) => `${key} ${label}`;
    if (leaves.map(name).join("\n") !== [...this.rows.keys()].join("\n")) {
      this.rows = new Map(leaves.map((leaf) => [name(leaf), this.row(leaf)]));
      this.parent.replaceChildren(...[...this.rows.values()].map(({ element }) => element));
    }
    for (const leaf of leaves) this.rows.get(name(leaf))?.set(moved[leaf.key] ?? leaf.value);
  }

  private row({ key, label, value }: Leaf) {
    const range = make("input", { type: "range", ariaLabel: label });
    const number = make("input", { type: "number", step: "any", ariaLabel: `Value of ${label}` });
    const span = (most: number) =>
      Object.assign(range, { min: -most, max: most, step: (most / 100).toPrecision(1) });
    span(reach(value));
    range.oninput = () => {
      number.value = range.value;
      this.onMove(key, range.valueAsNumber);
    };
    number.oninput = () => Number.isFinite(number.valueAsNumber) && this.onMove(key, number.valueAsNumber);
    const set = (now: number) => {
      if (Math.abs(now) > Number(range.max)) span(reach(now));
      range.value = String(now);
      if (document.activeElement !== number) number.value = String(+now.toPrecision(6));
    };
    return {
      element: make("div", { className: "slider" }, make("code", { title: label }, label), range, number),
      set,
    };
  }
}
