// The Train view: its buttons, and the loop that asks Python for a few steps at a time.
import { type Bench, UNASKED, type View } from "../page/bench.ts";
import { byId, download } from "../page/dom.ts";
import type { Draft } from "../page/work.ts";
import { Controls } from "./controls.ts";
import { extended } from "./curves.ts";
import { Dashboard } from "./dashboard.ts";
import { TRAIN_EXAMPLES } from "./examples.ts";
import type { Scene, Snapshot } from "./replies.ts";
import { settingsOf } from "./requests.ts";
import { type Run, Runs } from "./runs.ts";
import { TableDialog } from "./table-dialog.ts";

const DOUBLING = 250; // milliseconds in which the step count may double, so that the first steps can be seen
const SLOW_MOTION = 150; // milliseconds for each step
const MOST_IN_ONE_BATCH = 1000; // a longer table starts with batches of 32

const stepOf = (run: Run) => `step ${run.steps.toLocaleString("en")}`;

export class TrainView implements View {
  examples = TRAIN_EXAMPLES;
  playing = false;
  private runs: Runs;
  private controls = new Controls((changes) => this.set(changes));
  private dashboard = new Dashboard({ open: (row) => this.inspect(row), add: (point) => this.add(point) });
  private scene?: Scene;
  private loops = 0;
  private played = Promise.resolve();

  constructor(private bench: Bench) {
    this.runs = new Runs(bench);
    const on = (id: string, action: () => unknown) => byId(id).addEventListener("click", action);
    on("play", () => (this.playing ? this.halt() : this.play()));
    on("step", async () => {
      await this.pause();
      this.advance(1);
    });
    on("reset", () => {
      this.halt();
      this.start();
      this.note("");
    });
    on("worst", () => this.inspect(null));
    on("back", () => {
      this.closeInspection();
      byId("worst").focus();
    });
    on("export", () => this.export());
    on("remove-added", () => this.set({ added: [] }));
    on("go-back", () => this.goBack());
    on("hide-run-note", () => this.note(""));
    new TableDialog(
      bench,
      () => bench.view === this && bench.allowed,
      () => this.halt(),
      (table, reading, rows) => {
        const { draft } = bench;
        const isNew = table !== draft.table;
        const batch = isNew && rows > MOST_IN_ONE_BATCH && !draft.batch ? { batch: 32 } : {};
        const standardise = isNew || draft.shape !== "table" ? undefined : draft.standardise;
        this.set({ shape: "table", table, reading, standardise, axes: undefined, ...batch });
      },
    );
  }

  open(rehearsed: unknown) {
    this.clear();
    this.note("");
    const run = this.runs.current;
    if (run?.steps && run.usable) {
      this.advance(0);
      this.noteAnEdit();
      return;
    }
    const snapshot = rehearsed as Snapshot | undefined;
    if (snapshot?.scene) this.paint(snapshot.scene, snapshot, extended([], snapshot));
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

  startOver() {
    this.runs.forget();
  }

  edited() {
    this.halt();
    this.noteAnEdit();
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

  private set(changes: Partial<Draft>) {
    this.bench.change(changes);
    if (!this.runs.current?.usable) this.start();
    else if (!this.playing) this.advance(0);
  }

  private add(point: [number, number, number]) {
    const [{ added = [], addedTo }, name] = [this.bench.draft, this.scene?.name];
    this.set({ added: [...(addedTo === name ? added : []), point], addedTo: name });
  }

  /** A run that had begun to learn is never replaced in silence. */
  private start(seconds?: number) {
    const old = this.runs.current;
    const run = this.runs.start(seconds);
    if (old?.steps && old.lost) this.note(`Python restarted, which ended the run at ${stepOf(old)}.`);
    else if (old?.steps) this.note("This is a new run.", `Go back to ${stepOf(old)}`);
    run.begun.then((snapshot) => {
      if (snapshot) this.show(run, snapshot);
      else if (run === this.runs.current && this.bench.view === this && this.bench.allowed) this.clear();
    });
    return run;
  }

  private note(words: string, wayBack = "") {
    byId("run-note").hidden = !words;
    byId("run-words").textContent = words;
    byId("go-back").hidden = !wayBack;
    byId("go-back").textContent = wayBack;
  }

  private async noteAnEdit() {
    const run = this.runs.current;
    if (!run?.steps || !run.usable) return;
    const words = "The code has changed since this run began. Play starts a new one.";
    const same = await run.matchesEditor();
    if (run !== this.runs.current) return;
    if (same === false) this.note(words);
    else if (byId("run-words").textContent === words) this.note("");
  }

  /** To the replaced run, with its code, data and settings. The newer run waits in its place. */
  private async goBack() {
    await this.pause();
    const [{ current, replaced }, { bench }] = [this.runs, this];
    if (!current || !replaced) return this.note("Python restarted, which ended that run.");
    this.runs.swap();
    const cleared = Object.fromEntries(Object.keys(bench.draft).map((key) => [key, undefined]));
    bench.change({ ...cleared, ...settingsOf(replaced.draft) });
    bench.editor.replace(replaced.draft.code);
    this.clear();
    this.note("This is the run that you left.", `Go to the other, at ${stepOf(current)}`);
    this.advance(0);
  }

  /** The current run, or a new one if it is of no use. Nothing comes back if that fails.
   * An edit waits for the next step of training, so that looking at a run never ends it. */
  private async ready(toTrain: boolean): Promise<Run | undefined> {
    let run = this.runs.current;
    await run?.begun;
    const goesOn = run?.usable && ((run.steps > 0 && !toTrain) || (await run.matchesEditor()));
    if (this.bench.view !== this) return;
    if (run !== this.runs.current) return this.ready(toTrain);
    if (!goesOn) run = this.start();
    await run?.begun;
    if (run !== this.runs.current) return this.ready(toTrain);
    return run?.usable ? run : undefined;
  }

  private async advance(steps: number) {
    const run = await this.ready(steps > 0);
    const snapshot = await run?.advance(steps);
    if (run && snapshot) this.show(run, snapshot);
  }

  private clear() {
    this.scene = undefined;
    this.closeInspection();
    this.dashboard.clear();
    this.controls.show(this.bench.draft);
  }

  private show(run: Run, snapshot: Snapshot) {
    if (run !== this.runs.current || !snapshot.scene) return;
    const { added, addedTo } = this.bench.draft;
    // Saved work of format 1 does not say which data its points were clicked on.
    if (added?.length && !addedTo) this.bench.change({ addedTo: snapshot.scene.name });
    this.paint(snapshot.scene, snapshot, run.losses);
    if (snapshot.error) this.bench.fail(snapshot.error);
  }

  private paint(scene: Scene, snapshot: Snapshot, losses: Run["losses"]) {
    if (scene !== this.scene) this.controls.show(this.bench.draft, scene);
    this.scene = scene;
    this.closeInspection();
    this.dashboard.show(scene, snapshot, losses);
  }

  private play() {
    const loop = ++this.loops;
    this.setPlaying(true);
    this.played = this.played.then(() => this.keepTraining(loop));
  }

  /** Python takes the next steps while the page draws the last ones. */
  private async keepTraining(loop: number) {
    let [last, draw] = [performance.now(), () => {}];
    // A start that is under way belongs to this press of Run, and is not tried again if it fails.
    const starting = this.runs.current?.failed ? undefined : this.runs.current;
    await starting?.begun;
    while (loop === this.loops && !(starting?.failed && starting === this.runs.current)) {
      const run = await this.ready(true);
      if (!run || loop !== this.loops) break;
      const slow = byId<HTMLInputElement>("slow").checked;
      const growth = 2 ** Math.min(1, (performance.now() - last) / DOUBLING) - 1;
      last = performance.now();
      const coming = run.advance(slow ? 1 : Math.ceil(growth * run.steps) || 1);
      await new Promise(requestAnimationFrame);
      draw();
      if (slow) await new Promise((resolve) => setTimeout(resolve, SLOW_MOTION));
      const snapshot = await coming;
      draw = () => snapshot && this.show(run, snapshot);
      if (!snapshot || snapshot.error) break;
    }
    draw();
    if (loop === this.loops) this.halt();
  }

  /** The run on the screen. If Python has lost it, a new one starts, and nothing comes back. */
  private async shownRun() {
    await this.pause();
    const shown = this.runs.current;
    const run = await this.ready(false);
    return run === shown || !shown?.steps ? run : undefined;
  }

  private async inspect(row: number | null) {
    const run = await this.shownRun();
    const { rate } = settingsOf(this.bench.draft);
    const found = await run?.inspect(row, rate);
    if (!found) return this.closeInspection(); // which uncovers the error
    this.dashboard.choose(found, rate);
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
    const script = await (await this.shownRun())?.script();
    if (script) download("train.py", script, this.bench.entry.exercise?.title);
  }
}
