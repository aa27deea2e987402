// All that the Train view shows of a model: the map, the network, the curves and the figures.
import { byId, make } from "../page/dom.ts";
import { Curves } from "./curves.ts";
import { CLASS_SYMBOLS, DecisionMap } from "./map.ts";
import { Network } from "./network.ts";
import { classColour } from "./shading.ts";
import type { Snapshot } from "./train-replies.ts";

const whole = (n: number) => Math.floor(n + 1e-6).toLocaleString("en");

function fourDigits(loss: number | null) {
  if (loss === null) return "not finite";
  return loss && Math.abs(loss) < 1e-3 ? loss.toExponential(3) : loss.toPrecision(4);
}

export class Dashboard {
  private map: DecisionMap;
  private network = new Network((neuron) => this.map.showNeuron(neuron));
  private curves = new Curves();
  private classes = byId("classes");
  private snapshot?: Snapshot;

  constructor(onPoint: (index: number) => void, onAdd: (point: [number, number, number]) => void) {
    const kind = () => Number(this.classes.querySelector<HTMLInputElement>(":checked")?.value ?? 0);
    this.map = new DecisionMap(onPoint, (x1, x2) => onAdd([x1, x2, kind()]));
  }

  clear() {
    this.snapshot = undefined;
    this.curves.clear();
    this.map.show(undefined);
    this.network.show(undefined);
    for (const figure of document.querySelectorAll(".figure")) figure.textContent = "–";
  }

  show(snapshot: Snapshot) {
    if (snapshot.labels.join() !== this.classes.dataset.labels) this.offerClasses(snapshot.labels);
    this.snapshot = snapshot;
    this.map.show(snapshot);
    this.network.show(snapshot);
    this.curves.add(snapshot);
    byId("steps").textContent = whole(snapshot.steps);
    byId("epochs").textContent = whole(snapshot.epochs);
    byId("parameters").textContent = whole(snapshot.parameters);
    for (const [name, scored] of [
      ["training", snapshot.training],
      ["held-out", snapshot.heldOut],
    ] as const) {
      byId(`${name}-loss`).textContent = scored ? fourDigits(scored.loss) : "–";
      byId(`${name}-accuracy`).textContent = scored ? `${Math.round(100 * scored.accuracy)}%` : "–";
    }
    byId("presets").hidden = snapshot.ownData;
    byId("own-data").hidden = !snapshot.ownData;
  }

  /** Ring the point whose backward pass is on show, and say which it is. */
  choose(index: number | null, loss = "", rate = 0) {
    this.map.choose(index);
    if (index === null || !this.snapshot) return;
    const { training, heldOut, labels, steps } = this.snapshot;
    const [x1 = 0, x2 = 0, kind = 0] = [...training.points, ...(heldOut?.points ?? [])][index] ?? [];
    const place = [x1, x2].map((x) => +x.toPrecision(4)).join(", ");
    byId("inspected").replaceChildren(
      make(
        "b",
        {},
        `The point (${place}) of class ${labels[kind]} has a loss of ${loss} at step ${whole(steps)}. `,
      ),
      `The update is plain descent on this point alone, at rate ${rate}, and leaves your model as it is.`,
    );
  }

  private offerClasses(labels: number[]) {
    this.classes.dataset.labels = labels.join();
    const choices = labels.map((label, kind) => {
      const radio = make("input", { type: "radio", name: "class", value: `${kind}`, checked: !kind });
      const symbol = make("span", { ariaHidden: "true" }, CLASS_SYMBOLS[kind] ?? "");
      symbol.style.color = classColour(kind);
      radio.ariaLabel = `Add class ${label}`;
      return make("label", {}, radio, symbol, `${label}`);
    });
    this.classes.replaceChildren(...choices);
  }
}
