// The Train view: its controls, and the loop that asks Python for a few steps at a time.

import { type Bench, UNASKED, type View } from "../page/bench.ts";
import { byId, download } from "../page/dom.ts";
import type { Draft } from "../page/work.ts";
import { Dashboard } from "./dashboard.ts";
import { TRAIN_EXAMPLES, trainRequest, trainSettings } from "./train-examples.ts";
import { Inspection, Script, Snapshot } from "./train-replies.ts";

const DOUBLING = 250; // milliseconds in which the step count may double, so that the first steps can be seen
const SLOW_MOTION = 150; // milliseconds for each step
const FOLLOWS = { follows: true };

export class TrainView implements View {
  examples = TRAIN_EXAMPLES;
  playing = false;
  private dashboard = new Dashboard(
    (index) => this.inspect(index),
    (point) => this.set({ added: [...trainSettings(this.bench.draft).added, point] }),
  );
  /** The model in Python. It is of no use once what it was made from has changed. */
  private model?: { source: string; made: Promise<boolean> };
  private steps = 0;
  private loops = 0;
  private played = Promise.resolve();

  constructor(private bench: Bench) {
    const on = (id: string, action: () => unknown) => byId(id).addEventListener("click", action);
    on("play", () => (this.playing ? this.halt() : this.play()));
    on("step", async () => {
      await this.pause();
      this.advance(1);
    });
    on("reset", () => {
      this.halt();
      this.start();
    });
    on("worst", () => this.inspect(null));
    on("back", () => {
      this.closeInspection();
      byId("worst").focus();
    });
    on("export", () => this.export());
    on("remove-added", () => this.set({ added: [] }, true));
    const watch = (id: string, read: (value: string) => unknown, anew = false) => {
      const control = byId<HTMLInputElement>(id);
      control.onchange = () =>
        this.set({ [id]: read(control.value), ...(id === "shape" && { added: [] }) }, anew);
    };
    watch("rate", Number);
    watch("batch", Number);
    watch("optimizer", String);
    watch("shape", String, true);
    watch("noise", Number, true);
  }

  open(rehearsed: unknown) {
    const settings = trainSettings(this.bench.draft);
    for (const id of ["rate", "batch", "optimizer", "shape", "noise"] as const) {
      byId<HTMLInputElement>(id).value = String(settings[id]);
    }
    this.dashboard.clear();
    if (rehearsed) this.show(rehearsed as Snapshot);
    this.start(UNASKED);
  }

  run() {
    this.start();
    this.play();
  }

  close() {
    this.halt();
    this.model = undefined;
    this.closeInspection();
  }

  halt() {
    this.loops++;
    this.setPlaying(false);
  }

  /** Halts, and waits until the last steps are on the screen. */
  private async pause() {
    this.halt();
    await this.played;
  }

  private setPlaying(playing: boolean) {
    this.playing = playing;
    byId("play").textContent = playing ? "Pause" : "Play";
    this.bench.showStatus();
  }

  private get source() {
    const { code, shape, noise } = trainRequest(this.bench.draft);
    return JSON.stringify([this.bench.runtime.lives, code, shape, noise]);
  }

  private set(changes: Partial<Draft>, anew = false) {
    this.bench.change(changes);
    if (anew) this.start();
    else if (!this.playing) this.advance(0);
  }

  private start(seconds?: number) {
    const request = { ...trainRequest(this.bench.draft), seconds };
    const made: Promise<boolean> = this.bench.ask("train_view.start", request, Snapshot).then((snapshot) => {
      if (snapshot) {
        this.dashboard.clear();
        return this.show(snapshot);
      }
      if (this.model?.made === made) {
        this.model = undefined;
        this.dashboard.clear();
      }
      return false;
    });
    this.model = { source: this.source, made };
  }

  /** Makes the model if it is missing or out of date. False if that fails. */
  private async ready(): Promise<boolean> {
    if (this.bench.view !== this) return false;
    if (this.model?.source !== this.source) this.start();
    const { model } = this;
    const made = await model?.made;
    return this.model && this.model !== model ? this.ready() : Boolean(made);
  }

  private async train(steps: number) {
    if (!(await this.ready())) return;
    const request = { controls: trainRequest(this.bench.draft).controls, steps };
    return this.bench.ask("train_view.advance", request, Snapshot, { ...FOLLOWS, counts: true });
  }

  private async advance(steps: number) {
    const snapshot = await this.train(steps);
    if (snapshot) this.show(snapshot);
  }

  private show(snapshot: Snapshot) {
    this.steps = snapshot.steps;
    this.closeInspection();
    this.dashboard.show(snapshot);
    byId("remove-added").hidden = !this.bench.draft.added?.length;
    if (snapshot.error) this.bench.fail(snapshot.error);
    return !snapshot.error;
  }

  private play() {
    const loop = ++this.loops;
    this.setPlaying(true);
    this.played = this.played.then(() => this.keepTraining(loop));
  }

  /** Python takes the next steps while the page draws the last ones. */
  private async keepTraining(loop: number) {
    let [last, draw] = [performance.now(), () => {}];
    while (loop === this.loops && (await this.ready()) && loop === this.loops) {
      const [{ model }, slow] = [this, byId<HTMLInputElement>("slow").checked];
      const growth = 2 ** Math.min(1, (performance.now() - last) / DOUBLING) - 1;
      last = performance.now();
      const coming = this.train(slow ? 1 : Math.ceil(growth * this.steps) || 1);
      await new Promise(requestAnimationFrame);
      draw();
      if (slow) await new Promise((resolve) => setTimeout(resolve, SLOW_MOTION));
      const snapshot = await coming;
      draw = () => snapshot && model === this.model && this.show(snapshot);
      if (!snapshot || snapshot.error) break;
    }
    draw();
    if (loop === this.loops) this.halt();
  }

  edited() {
    this.halt();
  }

  private async inspect(index: number | null) {
    await this.pause();
    if (!(await this.ready())) return;
    const { rate } = trainSettings(this.bench.draft);
    const found = await this.bench.ask("train_view.inspect", { index, rate }, Inspection, FOLLOWS);
    if (!found) return this.closeInspection(); // which uncovers the error
    this.dashboard.choose(found.index, found.loss, rate);
    document.body.classList.add("inspecting");
    this.bench.pane.show(found.picture);
    byId("pane").scrollIntoView({ block: "nearest" });
  }

  private closeInspection() {
    if (!document.body.classList.contains("inspecting")) return;
    document.body.classList.remove("inspecting");
    this.dashboard.choose(null);
  }

  private async export() {
    await this.pause();
    const script = (await this.ready()) && (await this.bench.ask("train_view.export", {}, Script, FOLLOWS));
    if (script) download("train.py", script);
  }
}
