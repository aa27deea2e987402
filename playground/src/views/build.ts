// The Build view: the lesson's stages, with check_engine's report on each.
import { BUILD_GOAL, type Examples } from "../examples.ts";
import { type Bench, UNASKED, type View } from "../page/bench.ts";
import { Catalogue } from "../page/catalogue.ts";
import { agreed, byId, download, make } from "../page/dom.ts";
import { BuildResult, type Report } from "../page/replies.ts";
import { engineFile } from "./engine-file.ts";

const { setup, stages } = SITE.lesson;
const MARKS = { right: "✓", wrong: "✗", "not reached": "·" };

const isDone = ({ report, error }: BuildResult) => Boolean(report?.done && !error);
const numbers = (list: { number: number }[]) => list.map(({ number }) => number).join(", ");

export class BuildView implements View {
  examples: Examples = [BUILD_GOAL, ...stages];
  private catalogue = new Catalogue(() => this.examples);
  private report = byId("report");

  constructor(
    private bench: Bench,
    private openStage: (id: string) => void,
  ) {
    byId("save-engine").onclick = () => this.saveEngine();
  }

  /** The goal comes before the first stage, at -1. */
  private get index() {
    return stages.findIndex(({ id }) => id === this.bench.preset);
  }

  contents(asExercise: boolean) {
    const list = asExercise ? this.foundation : this.progress.filter(({ own }) => own);
    const named = `${list.length > 1 ? "stages" : "stage"} ${numbers(list)}`;
    if (asExercise) return ["the code in the editor", ...(list.length ? [`our solution to ${named}`] : [])];
    return [list.length ? `your code for ${named}` : "no stage yet"];
  }

  open(rehearsed: unknown) {
    this.report.replaceChildren();
    if (rehearsed) this.show(rehearsed as BuildResult);
    else this.ask(2 * UNASKED);
  }

  run() {
    this.ask();
  }

  edited() {
    if (this.index >= 0) this.tick(this.index, []); // the later stages build on this one
    this.report.classList.add("stale");
  }

  /** Each stage of the lesson, or of the exercise that is open, with its draft if it has been begun. */
  private get progress() {
    const { work } = this.bench.store;
    const family = this.catalogue.family("build", work);
    const set = family[0]?.exercise;
    const firstSet = set?.task === undefined ? 0 : stages.findIndex(({ id }) => id === set.preset);
    return stages.map((stage, k) => {
      const { id, draft } = family.find(({ id, exercise }) => (exercise?.preset ?? id) === stage.id) ?? stage;
      const [latest, blank] = [work.drafts[`build/${id}`] ?? draft, stage.draft.code];
      const own = latest.code === blank ? undefined : latest;
      return { ...stage, id, number: k + 1, blank, own, given: k < firstSet, exercise: set?.title };
    });
  }

  /** Sets the ticks from stage `first` on, and clears the rest. It is the page's doing, and no edit. */
  private tick(first: number, passed: boolean[]) {
    const { store } = this.bench;
    for (const [k, { id, own }] of this.progress.slice(first).entries()) {
      const done = Boolean(passed[k]);
      if (own && done !== Boolean(own.done)) store.work.drafts[`build/${id}`] = { ...own, done };
    }
    // A tab that only follows another must not write over what is being typed there.
    if (document.hasFocus()) store.save();
  }

  /** The stages before this one. */
  private get foundation() {
    return this.progress.slice(0, Math.max(0, this.index));
  }

  /** The learner's earlier stages in which this one's report finds a fault. */
  private atFault(report: Report | null) {
    const wrong = Object.keys(report?.stages ?? {}).filter((name) => report?.stages[name] === "wrong");
    return this.foundation.filter(
      ({ own, number }) => own && wrong.some((name) => name.startsWith(`stage ${number}:`)),
    );
  }

  /** What to do after this report. */
  private nextSteps(report: Report, done: boolean) {
    const button = (text: string, onclick: () => void) =>
      make("button", { className: "primary", onclick }, text);
    if (!done)
      return this.atFault(report).map(({ id, number }) =>
        button(`Back to stage ${number}`, () => this.openStage(id)),
      );
    const next = this.progress[this.index + 1];
    if (next) return [button(`Go to stage ${this.index + 2}`, () => this.openStage(next.id))];
    return [button("Download your engine", () => this.saveEngine())];
  }

  private async saveEngine() {
    const { progress } = this;
    const reached = progress.slice(0, progress.findLastIndex(({ own }) => own) + 1);
    const skipped = reached.filter(({ own, given }) => !own && !given);
    if (!reached.length) {
      if (await agreed("You have not begun a stage, so there is no engine to save yet.", "Go to stage 1")) {
        byId<HTMLDialogElement>("keeping").close();
        this.openStage(progress[0]?.id ?? "");
      }
      return;
    }
    const question = `The file holds only your own work, so it leaves blank each stage that you have not begun: ${numbers(skipped)}. The stages after a blank one may not pass.`;
    if (skipped.length && !(await agreed(question, "Save it"))) return;
    const parts = reached.map(({ title, own, given, blank, solution }) => {
      if (own) return { title, code: own.code };
      return given
        ? { title: `${title} (our solution, given with the exercise)`, code: solution }
        : { title: `${title} (not begun)`, code: blank };
    });
    const title = progress[0]?.exercise;
    download("engine.py", engineFile(parts, title), title);
  }

  private earlier() {
    if (this.index < 0) return stages.map(({ solution }) => solution);
    return this.foundation.map(({ own, solution }) => own?.code ?? solution);
  }

  private remarks() {
    const { foundation } = this;
    const lists = {
      "The solution stands in for each stage that you have not begun": foundation.filter(({ own }) => !own),
      "This builds on stages of yours that have not passed yet": foundation.filter(
        ({ own }) => own && !own.done,
      ),
    };
    return Object.entries(lists).flatMap(([words, list]) =>
      list.length ? [`${words}: ${numbers(list)}.`] : [],
    );
  }

  private async ask(seconds?: number) {
    const { bench, index } = this;
    const codes = () => [...this.earlier(), bench.draft.code];
    const asked = JSON.stringify(codes());
    const request = { setup, earlier: this.earlier(), code: bench.draft.code, seconds };
    this.report.classList.add("stale");
    const result = await bench.ask("build_view.run", request, BuildResult);
    if (!result) return;
    if (index >= 0 && asked === JSON.stringify(codes())) {
      const later = isDone(result) ? this.progress.slice(index + 1).map(({ own }) => Boolean(own?.done)) : [];
      this.tick(0, [...result.passed, isDone(result), ...later]);
    }
    this.show(result);
  }

  private show(result: BuildResult) {
    const { report, picture, error } = result;
    this.bench.pane.show(picture, "Your graph appears here once the stage works.");
    this.bench.fail(error);
    this.report.classList.remove("stale");
    this.report.replaceChildren(...(report ? this.describe(report, isDone(result)) : []));
  }

  private describe(report: Report, done: boolean) {
    const { summary, stages: checks, faults, notes } = report;
    const verdict = done ? "right" : faults.length ? "wrong" : "";
    const heading = make("header", {}, make("h2", { className: verdict }, summary));
    heading.append(...this.nextSteps(report, done));
    const items = Object.entries(checks).map(([name, state]) =>
      make("li", { className: state }, `${MARKS[state]} ${name}`),
    );
    const explained = faults.map(({ title, rows }) => {
      const isCode = (name: string) => /^(Example|Line)/.test(name);
      const list = (code: boolean) => {
        const cells = rows
          .filter(([name]) => isCode(name) === code)
          .flatMap(([name, text]) => [
            make("dt", {}, name),
            make("dd", {}, code ? make("code", {}, text) : text),
          ]);
        return make("dl", { className: code ? "code" : "words" }, ...cells);
      };
      return make("article", {}, make("h3", {}, title), list(true), list(false));
    });
    const remarks = [...this.remarks(), ...notes].map((note) => make("p", {}, note));
    // The replay of a fault goes between the two, so that it is on the screen with its explanation.
    return [make("div", {}, heading, ...explained), make("footer", {}, make("ul", {}, ...items), ...remarks)];
  }
}
