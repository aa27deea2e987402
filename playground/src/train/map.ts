// The map: what the model predicts, with the data's points on it. The mouse or the keys pick a place.
import { byId, onNewLook, penFor, themeColour } from "../page/dom.ts";
import { drawAxis, shareOf, valueAt } from "./axes.ts";
import type { Scene, Snapshot } from "./replies.ts";
import { classColour, shade } from "./shading.ts";

type Place = [across: number, up: number]; // each from 0 to 1
type Pen = CanvasRenderingContext2D;

// Pixels within which a click opens a point. While clicks add points, it must be a direct hit.
const [REACH, REACH_WHILE_ADDING] = [40, 5];
// Each class has a shape as well as a colour: its corners, and the turn of the first from the top.
const SHAPES = [
  [24, 0],
  [4, 0],
  [3, 0],
  [5, 0],
  [6, 0],
  [8, 0],
  [3, 1 / 2],
  [4, 1 / 8],
  [3, 3 / 4],
  [3, 1 / 4],
];
export const CLASS_SYMBOLS = "●◆▲⬟⬢✸▼■◀▶";
const MOVES: Record<string, Place> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

const withinMap = (share: number) => Math.min(1, Math.max(0, share));
const heightOpacity = (fromMiddle: number) => Math.min(0.9, 1.8 * fromMiddle);
/** The colour of a number, from its share of the target's axis. */
export const heightColour = (share: number) =>
  classColour(share > 0.5 ? 1 : 0, heightOpacity(Math.abs(share - 0.5)));

export interface Clicks {
  /** The class that a click in a gap adds, or null if it adds nothing. */
  adding(): number | null;
  add(point: [across: number, up: number, kind: number]): void;
  open(row: number): void;
}

export class DataMap {
  private background = byId<HTMLCanvasElement>("regions");
  private line = byId<HTMLCanvasElement>("prediction");
  private canvas = byId<HTMLCanvasElement>("points");
  private scene?: Scene;
  private field: number[][] = [];
  private cursor: Place | null = null;
  private chosen: Place | null = null;

  constructor(private clicks: Clicks) {
    const { canvas } = this;
    const under = (event: MouseEvent): Place => [
      event.offsetX / canvas.clientWidth,
      1 - event.offsetY / canvas.clientHeight,
    ];
    canvas.onclick = (event) => this.click(under(event));
    canvas.onpointermove = (event) => {
      const elsewhere = clicks.adding() === null ? "default" : "copy";
      canvas.style.cursor = this.rowAt(under(event)) === undefined ? elsewhere : "pointer";
    };
    canvas.onblur = () => this.moveCursor(null);
    canvas.onkeydown = (event) => {
      const [move, [across, up]] = [MOVES[event.key], this.cursor ?? [0.5, 0.5]];
      if (move) this.moveCursor([withinMap(across + 0.02 * move[0]), withinMap(up + 0.02 * move[1])]);
      else if (event.key === "Enter" || event.key === " ") this.click([across, up]);
      else return;
      event.preventDefault();
    };
    onNewLook(canvas, () => {
      this.drawLine();
      this.drawPoints();
    });
  }

  show(scene?: Scene, snapshot?: Snapshot) {
    const isNew = scene !== this.scene;
    this.scene = scene;
    this.field = snapshot?.field.map((grid) => grid.map((x) => x ?? Number.NaN)) ?? [];
    if (isNew) {
      drawAxis(byId("across-axis"), scene?.across);
      drawAxis(byId("up-axis"), scene?.up);
    }
    this.showNeuron(null);
    if (isNew || scene?.kind === "curve") this.drawLine();
    if (isNew || scene?.kind === "fit") this.drawPoints();
  }

  /** In place of the model's prediction, until it is called with null. */
  showNeuron(map: number[] | null) {
    const { background, field } = this;
    const kind = this.scene?.kind;
    if (map && kind !== "fit") shade(background, [map], (lead) => lead / 130);
    else if (kind === "classes") shade(background, field, (lead) => 0.1 + (0.32 * lead) / (1.5 + lead));
    else if (kind === "shaded")
      shade(
        background,
        field.map((grid) => grid.map((x) => x - 0.5)),
        heightOpacity,
      );
    else shade(background, [[0]], () => 0);
  }

  /** Ring this place, which is in the axes' units. */
  choose(place: [number, number | null] | null) {
    const { scene } = this;
    this.chosen =
      place && scene
        ? [shareOf(scene.across, place[0]), withinMap(shareOf(scene.up, place[1] ?? Number.NaN))]
        : null;
    this.drawPoints();
  }

  private click(place: Place) {
    const [{ scene }, row, kind] = [this, this.rowAt(place), this.clicks.adding()];
    if (row !== undefined) this.clicks.open(row);
    else if (scene && kind !== null) {
      const [across, up] = [
        valueAt(scene.across, +place[0].toFixed(3)),
        valueAt(scene.up, +place[1].toFixed(3)),
      ];
      this.clicks.add([+across.toPrecision(10), +up.toPrecision(10), kind]);
    }
  }

  private moveCursor(place: Place | null) {
    this.cursor = place;
    this.drawPoints();
  }

  /** A prediction that is off the map is drawn on its edge. */
  private get places(): Place[] {
    const { scene } = this;
    if (!scene) return [];
    return scene.points.map(([across, up], k) => [
      withinMap(shareOf(scene.across, across)),
      withinMap(scene.kind === "fit" ? (this.field[0]?.[k] ?? Number.NaN) : shareOf(scene.up, up)),
    ]);
  }

  private rowAt([across, up]: Place) {
    const reach = this.clicks.adding() === null ? REACH : REACH_WHILE_ADDING;
    const distances = this.places.map(([x, y]) => Math.hypot(x - across, y - up));
    const nearest = Math.min(...distances.filter(Number.isFinite));
    return nearest * this.canvas.clientWidth <= reach
      ? this.scene?.rows[distances.indexOf(nearest)]
      : undefined;
  }

  /** The predicted curve, or the diagonal on which a perfect prediction lies. */
  private drawLine() {
    const [pen, size, kind] = [penFor(this.line), this.line.clientWidth, this.scene?.kind];
    const heights = kind === "curve" ? (this.field[0] ?? []) : kind === "fit" ? [0, 1] : [];
    heights.forEach((height, k) => {
      const [x, y] = [(size * k) / (heights.length - 1), size * (1 - height)];
      if (Number.isNaN(heights[k - 1])) pen.moveTo(x, y);
      else pen.lineTo(x, y);
    });
    [pen.strokeStyle, pen.lineWidth] = kind === "curve" ? [classColour(1), 3] : [themeColour("muted"), 1];
    pen.stroke();
  }

  private drawPoints() {
    const [pen, size, { scene, places }] = [penFor(this.canvas), this.canvas.clientWidth, this];
    if (!scene) return;
    const [paper, ink] = [themeColour("paper"), themeColour("ink")];
    const radius = (2.4 + size / 170) * Math.min(1, (250 / places.length) ** 0.25);
    // The held-out points go underneath.
    for (const held of [1, 0]) {
      scene.points.forEach(([, , target, isHeld], k) => {
        const [across = 0, up = 0] = places[k] ?? [];
        if (isHeld !== held) return;
        const kind = scene.kind === "classes" ? target : 0;
        outline(pen, size * across, size * (1 - up), radius * (held ? 0.72 : 1), kind);
        [pen.fillStyle, pen.strokeStyle] = held ? [paper, classColour(kind)] : [classColour(kind), "white"];
        pen.lineWidth = held ? 1.4 : radius / 5;
        if (scene.kind === "shaded") {
          pen.fillStyle = paper;
          pen.fill();
          pen.fillStyle = heightColour(shareOf(scene.target, target));
          [pen.strokeStyle, pen.lineWidth] = [ink, held ? 0.4 : 1];
        }
        pen.fill();
        pen.stroke();
      });
    }
    for (const ring of [this.chosen, this.cursor]) {
      if (!ring) continue;
      outline(pen, size * ring[0], size * (1 - ring[1]), radius + 5, 0);
      [pen.strokeStyle, pen.lineWidth] = [ink, 2.5];
      pen.setLineDash(ring === this.cursor ? [4, 3] : []);
      pen.stroke();
    }
  }
}

function outline(pen: Pen, x: number, y: number, radius: number, kind: number) {
  const [corners = 24, turn = 0] = SHAPES[kind] ?? [];
  const extent = radius * (1 + 1 / corners);
  pen.beginPath();
  for (let k = 0; k < corners; k++) {
    const angle = 2 * Math.PI * (turn + k / corners);
    pen.lineTo(x + extent * Math.sin(angle), y - extent * Math.cos(angle));
  }
  pen.closePath();
}
