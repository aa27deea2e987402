// The Build view: the lesson's stages, with check_engine's report on each.
import { BUILD_GOAL, type Examples } from "../examples.ts";
import { type Bench, UNASKED, type View } from "../page/bench.ts";
import { byId, make } from "../page/dom.ts";
import { BuildResult, type Report } from "../page/replies.ts";

const { setup, stages } = SITE.lesson;
const MARKS = { right: "✓", wrong: "✗", "not reached": "·" };

export class BuildView implements View {
  examples: Examples = [BUILD_GOAL, ...stages];
  private report = byId("report");

  constructor(
    private bench: Bench,
    private openStage: (id: string) => void,
  ) {}

  /** The goal comes before the first stage, at -1. */
  private get index() {
    return stages.findIndex(({ id }) => `build/${id}` === this.bench.key);
  }

  reliesOn() {
    return this.foundation.map(({ key }) => key);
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

  /** The stages before this one, each with the learner's draft if they have begun it. */
  private get foundation() {
    return stages.slice(0, Math.max(0, this.index)).map(({ id, draft, solution }, k) => {
      const own = this.bench.store.work.drafts[`build/${id}`];
      return { key: `build/${id}`, number: k + 1, solution, own: own?.code === draft.code ? undefined : own };
    });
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
    const request = { setup, earlier: this.earlier(), code, trains: index === stages.length - 1, seconds };
    this.report.classList.add("stale");
    const result = await bench.ask("build_view.run", request, BuildResult);
    if (!result) return;
    const done = this.show(result);
    if (index >= 0 && code === bench.draft.code && done !== Boolean(bench.draft.done)) bench.change({ done });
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

  private describe({ summary, stages: checks, faults, notes }: Report, done: boolean) {
    const verdict = done ? "right" : faults.length ? "wrong" : "";
    const heading = make("header", {}, make("h2", { className: verdict }, summary));
    const next = stages[this.index + 1];
    if (done && next) {
      const onclick = () => this.openStage(next.id);
      heading.append(make("button", { className: "primary", onclick }, `Go to stage ${this.index + 2}`));
    }
    const items = Object.entries(checks).map(([name, state]) =>
      make("li", { className: state }, `${MARKS[state]} ${name}`),
    );
    const explained = faults.map(({ title, rows }) => {
      const cells = rows.flatMap(([name, text]) => [
        make("dt", {}, name),
        make("dd", {}, /^(Example|Line)/.test(name) ? make("code", {}, text) : text),
      ]);
      return make("article", {}, make("h3", {}, title), make("dl", {}, ...cells));
    });
    const remarks = [...this.remarks(), ...notes].map((note) => make("p", {}, note));
    return [heading, make("ul", {}, ...items), ...explained, ...remarks];
  }
}
