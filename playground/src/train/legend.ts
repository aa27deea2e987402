// The line under the map: what its colours mean, and what a click does.
import { byId, make } from "../page/dom.ts";
import { shareOf } from "./axes.ts";
import { CLASS_SYMBOLS, heightColour } from "./map.ts";
import type { Scene } from "./replies.ts";
import { classColour } from "./shading.ts";

export const figure = (x: number) =>
  Math.abs(x) >= 1000 && Math.abs(x) < 1e9 ? Math.round(x).toLocaleString("en") : x.toPrecision(3);

function classKey(label: string, kind: number) {
  const symbol = make("span", { ariaHidden: "true" }, CLASS_SYMBOLS[kind] ?? "");
  symbol.style.color = classColour(kind);
  return make("span", { className: "key" }, symbol, ` ${label}`);
}

function choice(value: string, name: string, content: Node | string) {
  const radio = make("input", { type: "radio", name: "click", value, checked: !value, ariaLabel: name });
  return make("label", {}, radio, content);
}

function scale({ target }: Scene) {
  const bar = make("span", { className: "scale" });
  const [low, high] = target.extent;
  const stops = [low, (low + high) / 2, high].map((value) => heightColour(shareOf(target, value)));
  bar.style.background = `linear-gradient(to right, ${stops.join()})`;
  return [`${target.name}: ${figure(low)}`, bar, figure(high)];
}

export class Legend {
  private element = byId("adding");
  private shown = "";

  /** The class that a click adds, or null. */
  get adding() {
    const value = this.element.querySelector<HTMLInputElement>(":checked")?.value;
    return value ? Number(value) : null;
  }

  clear() {
    this.shown = "";
    this.element.replaceChildren();
  }

  show(scene: Scene) {
    const { canAdd, kind, target, name } = scene;
    const content = JSON.stringify([canAdd, kind, target, name]);
    if (content === this.shown) return; // which keeps the reader's choice
    this.shown = content;
    const { categories } = target;
    if (canAdd) {
      const adds = categories.map((label, k) => choice(`${k}`, `Add class ${label}`, classKey(label, k)));
      this.element.replaceChildren(
        "A click",
        choice("", "Open a point", "opens a point"),
        ...(adds.length ? ["or adds", ...adds] : [choice("0", "Add a point", "adds one")]),
      );
    } else {
      const keys = kind === "shaded" ? scale(scene) : categories.map(classKey);
      this.element.replaceChildren(...keys, make("span", {}, "Click a point to open it."));
    }
  }
}
