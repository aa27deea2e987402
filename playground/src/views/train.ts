// The Train view: its controls, and the loop that asks Python for a few steps at a time.
import { TRAIN_EXAMPLES, trainRequest, trainSettings } from "../examples.ts";
import { type Bench, UNASKED, type View } from "../page/bench.ts";
import { byId, download } from "../page/dom.ts";
import { Inspection, Script, Snapshot } from "../page/replies.ts";
import type { Draft } from "../page/work.ts";
import { Dashboard } from "./dashboard.ts";

const DOUBLING = 300; // milliseconds in which the step count may double, so that the first steps can be seen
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

  constructor(private bench: Bench) {
    const on = (id: string, action: () => unknown) => byId(id).addEventListener("click", action);
    on("play", () => (this.playing ? this.halt() : this.play()));
    on("step", () => {
      this.halt();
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
    this.closeInspection();
  }

  halt() {
    this.loops++;
    this.setPlaying(false);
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
    if (this.model?.source !== this.source) this.start();
    const { model } = this;
    const made = await model?.made;
    return this.model && this.model !== model && this.bench.view === this ? this.ready() : Boolean(made);
  }

  private async advance(steps: number) {
    if (!(await this.ready())) return false;
    const request = { controls: trainRequest(this.bench.draft).controls, steps };
    const snapshot = await this.bench.ask("train_view.advance", request, Snapshot, {
      ...FOLLOWS,
      counts: true,
    });
    return snapshot !== undefined && this.show(snapshot);
  }

  private show(snapshot: Snapshot) {
    this.steps = snapshot.steps;
    this.closeInspection();
    this.dashboard.show(snapshot);
    byId("remove-added").hidden = !this.bench.draft.added?.length;
    if (snapshot.error) this.bench.fail(snapshot.error);
    return !snapshot.error;
  }

  private async play() {
    const loop = ++this.loops;
    let last = performance.now();
    this.setPlaying(true);
    while (loop === this.loops && (await this.ready()) && loop === this.loops) {
      const slow = byId<HTMLInputElement>("slow").checked;
      const pause = new Promise((resolve) =>
        slow ? setTimeout(resolve, SLOW_MOTION) : requestAnimationFrame(resolve),
      );
      const growth = 2 ** Math.min(1, (performance.now() - last) / DOUBLING) - 1;
      last = performance.now();
      if (!(await this.advance(slow ? 1 : Math.ceil(growth * this.steps) || 1))) break;
      await pause;
    }
    if (loop === this.loops) this.halt();
  }

  edited() {
    this.halt();
  }

  private async inspect(index: number | null) {
    this.halt();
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
    this.halt();
    const script = (await this.ready()) && (await this.bench.ask("train_view.export", {}, Script, FOLLOWS));
    if (script) download("train.py", script);
  }
}
