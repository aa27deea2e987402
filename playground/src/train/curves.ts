// The training and held-out losses, step by step.
import uPlot from "uplot";
import { byId, onNewLook, themeColour } from "../page/dom.ts";
import { tickLabel } from "./axes.ts";
import type { Snapshot } from "./replies.ts";

const MOST_POINTS = 800;

export type Losses = [steps: number, training: number | null, heldOut: number | null][];

/** The losses so far, and this snapshot's. A long run keeps every other one. */
export function extended(losses: Losses, { steps, training, heldOut }: Snapshot): Losses {
  const earlier = losses.filter(([step]) => step !== steps);
  const kept = earlier.length > MOST_POINTS ? earlier.filter((_, k) => k % 2 === 0) : earlier;
  return [...kept, [steps, training.loss, heldOut?.loss ?? null]];
}

export class Curves {
  private plot: uPlot;

  constructor() {
    const parent = byId("curves");
    const lines = { stroke: () => themeColour("faint"), width: 1 };
    const axis = { stroke: () => themeColour("muted"), grid: lines, ticks: { show: false }, gap: 3 };
    const curve = (colour: string, dash: number[]) => ({
      stroke: () => themeColour(colour),
      width: 2,
      dash,
      points: { show: false },
    });
    const options: uPlot.Options = {
      width: 0,
      height: 0,
      padding: [8, 16, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false, range: (_, _least, most) => [0, Math.max(10, most)] },
        y: { range: (_, least, most) => [Math.min(0, least), 1.05 * Math.max(0, most) || 1] },
      },
      axes: [
        { ...axis, size: 22, space: 70 },
        { ...axis, size: 42, space: 24, values: (_, ticks) => ticks.map(tickLabel) },
      ],
      series: [{}, curve("ink", []), curve("good", [6, 4])],
    };
    this.plot = new uPlot(options, [[], [], []], parent);
    onNewLook(parent, () => this.plot.setSize({ width: parent.clientWidth, height: parent.clientHeight }));
  }

  show(rows: Losses) {
    this.plot.setData([rows.map((row) => row[0]), rows.map((row) => row[1]), rows.map((row) => row[2])]);
  }
}
