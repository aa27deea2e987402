// The network: a small map for each neuron, and a line for each weight.
import { byId, make, onNewLook, penFor } from "../page/dom.ts";
import { classColour, shade } from "./shading.ts";
import type { Snapshot } from "./train-replies.ts";

const [LARGEST, SMALLEST, GAP] = [84, 16, 0.16]; // a tile's size in pixels; the gap, as a share of it

interface Column {
  element: HTMLElement;
  tiles: HTMLCanvasElement[];
}

export class Network {
  private element = byId("layers");
  private links = byId<HTMLCanvasElement>("links");
  private columns: Column[] = [];
  private snapshot?: Snapshot;

  constructor(private onHover: (map: number[] | null) => void) {
    onNewLook(this.element, () => this.arrange());
  }

  show(snapshot: Snapshot | undefined) {
    this.snapshot = snapshot;
    const sizes = snapshot
      ? [...snapshot.columns.map(({ neurons }) => neurons.length), snapshot.scores.length]
      : [];
    if (sizes.join() !== this.columns.map(({ tiles }) => tiles.length).join()) {
      this.columns = sizes.map((size, c) => this.column(size, c, c === sizes.length - 1));
      this.element.replaceChildren(...this.columns.map(({ element }) => element));
      this.arrange();
    }
    this.columns.forEach(({ tiles }, c) => {
      tiles.forEach((tile, n) => {
        shade(tile, [this.mapOf(c, n)], (lead) => lead / 108);
        tile.classList.toggle("flat", Boolean(snapshot?.columns[c]?.neurons[n]?.flat));
      });
    });
    const flat = this.element.querySelectorAll(".flat").length;
    byId("flat-count").textContent = flat ? `${flat} dashed: dead or stuck.` : "";
    this.drawLinks();
  }

  /** From -100 to 100. */
  private mapOf(c: number, n: number): number[] {
    const map = this.snapshot?.columns[c]?.neurons[n]?.map;
    return map ?? (this.snapshot?.scores[n] ?? []).map((score) => 100 * Math.tanh(score / 2));
  }

  private column(size: number, c: number, last: boolean): Column {
    const name = last ? "Output" : c ? `Hidden ${c}` : "Input";
    const tiles = Array.from({ length: size }, (_, n) => {
      const label = `${name}, number ${n}`;
      const width = size > 8 ? 24 : 48;
      const tile = make("canvas", { width, height: width, role: "img", ariaLabel: label, title: label });
      tile.onpointerenter = () => this.onHover(this.mapOf(c, n));
      tile.onpointerleave = () => this.onHover(null);
      return tile;
    });
    const element = make("div", { className: "layer" }, make("h3", {}, name), make("div", {}, ...tiles));
    return { element, tiles };
  }

  private arrange() {
    const widest = Math.min(LARGEST, this.element.clientWidth / (1.7 * this.columns.length));
    for (const { element, tiles } of this.columns) {
      const room = (element.lastElementChild?.clientHeight ?? 0) / (1 + GAP);
      const rows = Math.max(1, Math.min(tiles.length, Math.floor(room / SMALLEST)));
      const abreast = Math.ceil(tiles.length / rows);
      const size = Math.floor(Math.min(widest, room / Math.ceil(tiles.length / abreast)));
      element.style.cssText = `--tile: ${size}px; --gap: ${size * GAP}px; --abreast: ${abreast}`;
    }
    this.drawLinks();
  }

  private drawLinks() {
    const [pen, origin] = [penFor(this.links), this.links.getBoundingClientRect()];
    const boxes = this.columns.map(({ tiles }) => tiles.map((tile) => tile.getBoundingClientRect()));
    pen.translate(-origin.left, -origin.top);
    this.snapshot?.columns.forEach(({ weights }, c) => {
      const thinning = Math.min(1, 7 / Math.sqrt(weights.flat().length));
      weights.forEach((row, to) => {
        row.forEach((weight, from) => {
          const [a, b] = [boxes[c]?.[from], boxes[c + 1]?.[to]];
          if (!a || !b) return;
          const [y0, y1, middle] = [a.top + a.height / 2, b.top + b.height / 2, (a.right + b.left) / 2];
          const strength = Math.tanh(Math.abs(weight) / 3);
          pen.beginPath();
          pen.moveTo(a.right, y0);
          pen.bezierCurveTo(middle, y0, middle, y1, b.left, y1);
          pen.lineWidth = (0.6 + 4 * strength) * thinning;
          pen.strokeStyle = classColour(weight > 0 ? 1 : 0, 0.25 + 0.6 * strength);
          pen.stroke();
        });
      });
    });
  }
}
