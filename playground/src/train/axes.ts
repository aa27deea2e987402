// The map's axes, in the columns' own names and units.
import { make } from "../page/dom.ts";
import type { Axis } from "./replies.ts";

const MOST_TICKS = 6;

/** How far along the axis a value lies, from 0 to 1. */
export const shareOf = ({ range: [low, high] }: Axis, value: number) => (value - low) / (high - low);
export const valueAt = ({ range: [low, high] }: Axis, share: number) => low + (high - low) * share;

export function tickLabel(value: number) {
  const size = Math.abs(value);
  const notation =
    size >= 1e15 || (size && size < 1e-4) ? "scientific" : size >= 1e4 ? "compact" : "standard";
  return (value || 0).toLocaleString("en", { notation, useGrouping: false, maximumSignificantDigits: 12 });
}

/** Multiples of 1, 2 or 5 times a power of ten. */
function roundValues([low, high]: Axis["range"]) {
  const least = (high - low) / MOST_TICKS;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const values = Array.from({ length: MOST_TICKS + 1 }, (_, k) => (Math.ceil(low / step) + k) * step);
  return values.filter((value) => value <= high);
}

export function drawAxis(element: HTMLElement, axis: Axis | undefined) {
  if (!axis) return element.replaceChildren();
  const { name, categories, range } = axis;
  const values = categories.length ? [...categories.keys()] : roundValues(range);
  const ticks = values.map((value) => {
    const label = categories[value] ?? tickLabel(value);
    const tick = make("span", { title: label }, label);
    tick.style.left = `${100 * shareOf(axis, value)}%`;
    if (categories.length) tick.style.maxWidth = `${100 / categories.length}%`;
    return tick;
  });
  element.replaceChildren(...ticks, make("b", { title: name }, name));
}
