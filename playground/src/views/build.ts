// The Build view: the lesson's stages, with check_engine's report on each.
import { BUILD_GOAL, type Examples } from "../examples.ts";
import { type Bench, UNASKED, type View } from "../page/bench.ts";
import { agreed, byId, download, make } from "../page/dom.ts";
import { BuildResult, type Report } from "../page/replies.ts";
import { engineFile } from "./engine-file.ts";

const { setup, stages } = SITE.lesson;
const MARKS = { right: "✓", wrong: "✗", "not reached": "·" };

export class BuildView implements View {
  examples: Examples = [BUILD_GOAL, ...stages];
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

  belongsWith() {
    return stages.map(({ id }) => `build/${id}`);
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
    this.bench.change({ done: false });
    this.report.classList.add("stale");
  }

  /** Each stage, with the learner's draft if they have begun it. An open exercise is its stage's draft. */
  private get progress() {
    const { bench } = this;
    const open = bench.store.work.view === "build" ? this.index : -1;
    return stages.map(({ id, title, draft, solution }, k) => {
      const own = k === open ? bench.draft : bench.store.work.drafts[`build/${id}`];
      const blank = draft.code;
      return { id, number: k + 1, title, blank, solution, own: own?.code === blank ? undefined : own };
    });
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
    if (this.bench.entry.exercise) return [];
    const next = stages[this.index + 1];
    if (next) return [button(`Go to stage ${this.index + 2}`, () => this.openStage(next.id))];
    return [button("Download your engine", () => this.saveEngine())];
  }

  private async saveEngine() {
    const { progress } = this;
    const reached = progress.slice(0, progress.findLastIndex(({ own }) => own) + 1);
    const skipped = reached.filter(({ own }) => !own).map(({ number }) => number);
    if (!reached.length) {
      if (await agreed("You have not begun a stage, so there is no engine to save yet.", "Go to stage 1")) {
        byId<HTMLDialogElement>("keeping").close();
        this.openStage(stages[0]?.id ?? "");
      }
      return;
    }
    const question = `The file holds only your own work, so it leaves blank each stage that you have not begun: ${skipped.join(", ")}. The stages after a blank one may not pass.`;
    if (skipped.length && !(await agreed(question, "Save it"))) return;
    const parts = reached.map(({ title, own, blank }) => ({
      title: own ? title : `${title} (not begun)`,
      code: own?.code ?? blank,
    }));
    download("engine.py", engineFile(parts));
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
      list.length ? [`${words}: ${list.map(({ number }) => number).join(", ")}.`] : [],
    );
  }

  private async ask(seconds?: number) {
    const { bench, index } = this;
    const { code } = bench.draft;
    const request = { setup, earlier: this.earlier(), code, seconds };
    this.report.classList.add("stale");
    const result = await bench.ask("build_view.run", request, BuildResult);
    if (!result) return;
    const done = this.show(result);
    if (index >= 0 && code === bench.draft.code && done !== Boolean(bench.draft.done)) bench.tick(done);
    for (const { id } of this.atFault(result.report)) bench.tick(false, `build/${id}`);
  }

  /** True if the stage is done. */
  private show({ report, picture, error }: BuildResult) {
    const done = Boolean(report?.done && !error);
    this.bench.pane.show(picture, "Your graph appears here once the stage works.");
    this.bench.fail(error);
    this.report.classList.remove("stale");
    this.report.replaceChildren(...(report ? this.describe(report, done) : []));
    return done;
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
