// All that the Train view shows of a model: the map, the network, the curves and the figures.
import { byId, make } from "../page/dom.ts";
import { Curves, type Losses } from "./curves.ts";
import { figure, Legend } from "./legend.ts";
import { type Clicks, DataMap } from "./map.ts";
import { Network } from "./network.ts";
import type { Inspection, Scene, Snapshot } from "./replies.ts";

const whole = (n: number) => Math.floor(n + 1e-6).toLocaleString("en");

function fourDigits(loss: number | null) {
  if (loss === null) return "not finite";
  return loss && Math.abs(loss) < 1e-3 ? loss.toExponential(3) : loss.toPrecision(4);
}

/** The share that is right, or the typical error. 100% means every row. */
function scoreText({ kind }: Scene, score: number | null) {
  if (score === null) return "–";
  if (kind !== "classes") return figure(score);
  return `${Math.min(Math.round(100 * score), score < 1 ? 99 : 100)}%`;
}

function say(id: string, words: string) {
  byId(id).textContent = words;
  byId(id).hidden = !words;
}

export class Dashboard {
  private map: DataMap;
  private legend = new Legend();
  private network = new Network((neuron) => this.map.showNeuron(neuron));
  private curves = new Curves();
  private scene?: Scene;

  constructor(clicks: Omit<Clicks, "adding">) {
    this.map = new DataMap({ ...clicks, adding: () => this.legend.adding });
  }

  clear() {
    this.scene = undefined;
    this.curves.show([]);
    this.map.show();
    this.network.show(undefined);
    for (const element of document.querySelectorAll(".figure")) element.textContent = "–";
    for (const id of ["slice", "blank", "scale-warning", "code-fault", "rule", "row-counts"]) say(id, "");
    Object.assign(byId("baseline-name"), { textContent: "Baseline", title: "" });
    this.legend.clear();
  }

  show(scene: Scene, snapshot: Snapshot, losses: Losses) {
    if (scene !== this.scene) this.showScene(scene);
    this.map.show(scene, snapshot);
    this.network.show(snapshot, scene.inputs);
    this.curves.show(losses);
    say("blank", snapshot.blank);
    byId("steps").textContent = whole(snapshot.steps);
    byId("epochs").textContent = whole(snapshot.epochs);
    for (const [name, scored] of [
      ["training", snapshot.training],
      ["held-out", snapshot.heldOut],
    ] as const) {
      byId(`${name}-loss`).textContent = scored ? fourDigits(scored.loss) : "–";
      byId(`${name}-accuracy`).textContent = scoreText(scene, scored?.score ?? null);
    }
  }

  private showScene(scene: Scene) {
    this.scene = scene;
    this.legend.show(scene);
    const { baseline, kind, target } = scene;
    const [name, meaning, guess] =
      kind === "classes"
        ? ["Right", "The share of rows for which the answer is their own class", "commonest class"]
        : ["Error", `The root of the mean squared error, in the units of ${target.name}`, "mean"];
    Object.assign(byId("score-name"), { textContent: name, title: meaning });
    Object.assign(byId("baseline-name"), {
      textContent: `Baseline: always ${baseline.answer}`,
      title: `The held-out result of always giving the training rows' ${guess}, ${baseline.answer}`,
    });
    byId("baseline").textContent = scoreText(scene, baseline.score);
    byId("parameters").textContent = whole(scene.parameters);
    say("slice", scene.slice);
    say("scale-warning", scene.warning);
    say("code-fault", scene.fault);
    say("rule", scene.rule && `The answer is ${scene.rule}.`);
    say("row-counts", scene.summary);
  }

  /** Ring the point whose backward pass is on show, and say which it is. */
  choose(found: Inspection | null, rate = 0) {
    this.map.choose(found?.place ?? null);
    if (!found) return;
    byId("inspected").replaceChildren(
      make("b", {}, `${found.words} `),
      `${found.answer} The update is plain descent on this point alone, at rate ${rate}, and leaves your model as it is.`,
    );
  }
}
