// The decision map with the points on it. The mouse or the arrow keys pick a place.
import { byId, onNewLook, penFor, themeColour } from "../page/dom.ts";
import { classColour, shade } from "./shading.ts";
import type { Snapshot } from "./train-replies.ts";

type Place = [across: number, down: number]; // each from 0 to 1

const REACH = 9; // pixels within which a click means a point
const CORNERS = [24, 4, 3, 5, 6, 8]; // each class has a shape as well as a colour
export const CLASS_SYMBOLS = "●◆▲⬟⬢✸";
const MOVES: Record<string, Place> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export class DecisionMap {
  private background = byId<HTMLCanvasElement>("regions");
  private canvas = byId<HTMLCanvasElement>("points");
  private snapshot?: Snapshot;
  private cursor: Place | null = null;
  private chosen: number | null = null;

  constructor(onPoint: (index: number) => void, onEmpty: (x1: number, x2: number) => void) {
    const act = (place: Place) => {
      if (!this.snapshot) return;
      const [index, [left, right, bottom, top]] = [this.pointAt(place), this.snapshot.square];
      if (index !== null) return onPoint(index);
      const within = (from: number, to: number, share: number) =>
        +(from + (to - from) * share).toPrecision(6);
      onEmpty(within(left, right, +place[0].toFixed(3)), within(top, bottom, +place[1].toFixed(3)));
    };
    const { canvas } = this;
    const under = (event: MouseEvent): Place => [
      event.offsetX / canvas.clientWidth,
      event.offsetY / canvas.clientHeight,
    ];
    canvas.onclick = (event) => act(under(event));
    canvas.onpointermove = (event) => {
      canvas.style.cursor = this.pointAt(under(event)) === null ? "copy" : "pointer";
    };
    canvas.onblur = () => this.moveCursor(null);
    canvas.onkeydown = (event) => {
      const [move, [across, down]] = [MOVES[event.key], this.cursor ?? [0.5, 0.5]];
      const nudge = (at: number, by: number) => Math.min(1, Math.max(0, at + by * 0.02));
      if (move) this.moveCursor([nudge(across, move[0]), nudge(down, move[1])]);
      else if (event.key === "Enter" || event.key === " ") act([across, down]);
      else return;
      event.preventDefault();
    };
    onNewLook(canvas, () => this.drawPoints());
  }

  show(snapshot: Snapshot | undefined) {
    this.snapshot = snapshot;
    this.showNeuron(null);
    this.drawPoints();
  }

  /** In place of the model's decision, until it is called with null. */
  showNeuron(map: number[] | null) {
    if (map) shade(this.background, [map], (lead) => lead / 130);
    else if (this.snapshot)
      shade(this.background, this.snapshot.scores, (lead) => 0.1 + (0.32 * lead) / (1.5 + lead));
    else shade(this.background, [[0]], () => 0);
  }

  choose(index: number | null) {
    this.chosen = index;
    this.drawPoints();
  }

  private moveCursor(place: Place | null) {
    this.cursor = place;
    this.drawPoints();
  }

  /** In pixels; the held-out points come last. */
  private get points() {
    if (!this.snapshot) return [];
    const { training, heldOut, square } = this.snapshot;
    const [[left, right, bottom, top], size] = [square, this.canvas.clientWidth];
    return [...training.points, ...(heldOut?.points ?? [])].map(([x1, x2, kind], index) => ({
      x: (size * (x1 - left)) / (right - left),
      y: (size * (top - x2)) / (top - bottom),
      kind,
      held: index >= training.points.length,
    }));
  }

  private pointAt([across, down]: Place) {
    const size = this.canvas.clientWidth;
    const distances = this.points.map(({ x, y }) => Math.hypot(x - across * size, y - down * size));
    const nearest = Math.min(...distances);
    return nearest <= Math.max(REACH, size / 60) ? distances.indexOf(nearest) : null;
  }

  private drawPoints() {
    const [pen, size, { points }] = [penFor(this.canvas), this.canvas.clientWidth, this];
    const [paper, ink, radius] = [themeColour("paper"), themeColour("ink"), 2.4 + size / 170];
    for (const { x, y, kind, held } of points.toReversed()) {
      const corners = CORNERS[kind] ?? 24;
      const extent = radius * (1 + 1 / corners) * (held ? 0.72 : 1);
      pen.beginPath();
      for (let k = 0; k < corners; k++) {
        const angle = (2 * Math.PI * k) / corners;
        pen.lineTo(x + extent * Math.sin(angle), y - extent * Math.cos(angle));
      }
      pen.closePath();
      [pen.fillStyle, pen.strokeStyle] = held ? [paper, classColour(kind)] : [classColour(kind), "white"];
      pen.lineWidth = held ? 1.4 : 1;
      pen.fill();
      pen.stroke();
    }
    const cursor = this.cursor && { x: this.cursor[0] * size, y: this.cursor[1] * size };
    for (const ring of [points[this.chosen ?? -1], cursor]) {
      if (!ring) continue;
      pen.beginPath();
      pen.arc(ring.x, ring.y, radius + 5, 0, 2 * Math.PI);
      [pen.strokeStyle, pen.lineWidth] = [ink, 2.5];
      pen.setLineDash(ring === cursor ? [4, 3] : []);
      pen.stroke();
    }
  }
}
