// The network: a small map for each neuron, and a line for each weight.
import { byId, make, onNewLook, penFor, themeColour } from "../page/dom.ts";
import type { Snapshot } from "./replies.ts";
import { classColour, shade } from "./shading.ts";

const [LARGEST, SMALLEST, GAP] = [84, 16, 0.16]; // a tile's size in pixels; the gap, as a share of it

interface Column {
  element: HTMLElement;
  tiles: HTMLCanvasElement[];
}

export class Network {
  private element = byId("layers");
  private links = byId<HTMLCanvasElement>("links");
  private columns: Column[] = [];
  private inputs: string[] = [];
  private snapshot?: Snapshot;

  constructor(private onHover: (map: number[] | null) => void) {
    onNewLook(this.element, () => this.arrange());
  }

  /** `inputs` are the names of the first column, if it holds the data's own inputs. */
  show(snapshot: Snapshot | undefined, inputs: string[] = []) {
    this.snapshot = snapshot;
    const sizes = snapshot?.columns.map(({ neurons }) => neurons.length) ?? [];
    if (inputs !== this.inputs || sizes.join() !== this.columns.map(({ tiles }) => tiles.length).join()) {
      this.inputs = inputs;
      this.columns = sizes.map((size, c) => this.column(size, c, c === sizes.length - 1));
      this.element.replaceChildren(...this.columns.map(({ element }) => element));
      this.arrange();
    }
    this.columns.forEach(({ tiles }, c) => {
      tiles.forEach((tile, n) => {
        shade(tile, [this.mapOf(c, n)], (lead) => lead / 108);
        const isOutput = c === this.columns.length - 1;
        tile.classList.toggle("flat", !isOutput && Boolean(snapshot?.columns[c]?.neurons[n]?.flat));
      });
    });
    const flat = this.element.querySelectorAll(".flat").length;
    byId("flat-count").textContent = flat ? `${flat} dashed: dead or stuck.` : "";
    this.drawLinks();
  }

  /** From -100 to 100. */
  private mapOf(c: number, n: number): number[] {
    return this.snapshot?.columns[c]?.neurons[n]?.map ?? [0];
  }

  private column(size: number, c: number, last: boolean): Column {
    const name = last ? "Output" : c ? `Hidden ${c}` : "Input";
    const tiles = Array.from({ length: size }, (_, n) => {
      const label = `${name}, ${(c === 0 && this.inputs[n]) || `number ${n}`}`;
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
    this.nameInputs(pen, boxes[0] ?? [], boxes[1]?.[0]?.left ?? 0);
  }

  /** Beside their tiles, if those stand in one file. */
  private nameInputs(pen: CanvasRenderingContext2D, boxes: DOMRect[], edge: number) {
    if (boxes.some((box) => box.left !== boxes[0]?.left)) return;
    pen.font = `0.8rem ${getComputedStyle(this.element).fontFamily}`;
    [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [themeColour("ink"), themeColour("paper"), 3];
    [pen.textBaseline, pen.lineJoin] = ["top", "round"];
    boxes.forEach(({ right, top }, n) => {
      let short = (this.inputs[n] ?? "").slice(0, 40);
      while (short.length > 2 && right + 6 + pen.measureText(short).width > edge)
        short = `${short.slice(0, -2)}…`;
      pen.strokeText(short, right + 4, top + 2);
      pen.fillText(short, right + 4, top + 2);
    });
  }
}
