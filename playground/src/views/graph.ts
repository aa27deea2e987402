// The Graph view. It runs as you type, and at each move of a slider.
import * as v from "valibot";
import { GRAPH_EXAMPLES } from "../examples.ts";
import { type Bench, UNASKED, type View } from "../page/bench.ts";
import { byId, download, isNarrow, make } from "../page/dom.ts";
import { GraphResult } from "../page/replies.ts";
import { shapesOnly } from "../page/svg.ts";
import type { Draft } from "../page/work.ts";
import { Sliders } from "./sliders.ts";

const READS_GRAD = /\.grad\b(?!\s*\()|\bgrad_of\(/;

export class GraphView implements View {
  examples = GRAPH_EXAMPLES;
  private mistake = byId<HTMLSelectElement>("mistake");
  private update = byId<HTMLSelectElement>("update");
  private putBack = byId("put-back");
  /** The life of Python in which the graph on show was made. A preset's was made with the site. */
  private life?: number;
  private sliders = new Sliders(byId("sliders"), (key, value) =>
    this.set({ moved: { ...this.bench.draft.moved, [key]: value } }),
  );

  constructor(private bench: Bench) {
    this.mistake.onchange = () =>
      this.set({ mistake: (this.mistake.value || null) as Draft["mistake"] }, true);
    this.update.onchange = () => this.set({ lr: Number(this.update.value) || null });
    this.putBack.onclick = () => this.set({ moved: {} });
    byId("save-svg").onclick = () => this.saveSvg();
  }

  open(rehearsed: unknown) {
    this.life = undefined;
    this.mistake.value = this.bench.draft.mistake ?? "";
    this.update.value = String(this.bench.draft.lr ?? "");
    this.mistake.disabled = this.update.disabled = false; // either may be what makes the code fail
    this.sliders.show([]);
    this.offerPutBack();
    byId("remarks").replaceChildren();
    if (rehearsed) this.show(rehearsed as GraphResult);
    else this.ask({ seconds: UNASKED });
  }

  run() {
    this.ask();
  }

  edited() {
    this.bench.change({ moved: {} }); // the code has the last word on its numbers
    this.ask({ seconds: UNASKED, typing: true });
  }

  private set(changes: Partial<Draft>, afresh = false) {
    this.bench.change(changes);
    this.ask({ afresh });
  }

  private async ask({ seconds = undefined as number | undefined, typing = false, afresh = false } = {}) {
    const { code, moved, mistake, lr } = this.bench.draft;
    this.offerPutBack();
    const request = { code, moved, mistake, lr, seconds, narrow: isNarrow() };
    const result = await this.bench.ask("graph_view.run", request, GraphResult, { typing });
    if (!result) return;
    this.life = this.bench.runtime.lives;
    this.show(result, afresh);
  }

  private async saveSvg() {
    const { bench } = this;
    const { at } = bench.pane;
    if (this.life !== bench.runtime.lives) await this.ask();
    if (this.life !== bench.runtime.lives) return;
    const svg = await bench.ask("graph_view.slide", { at }, v.string(), { follows: true });
    if (svg) download("graph.svg", shapesOnly(svg));
  }

  private offerPutBack() {
    this.putBack.hidden = !Object.keys(this.bench.draft.moved ?? {}).length;
  }

  private show(result: GraphResult, afresh = false) {
    const { picture, leaves, backward, error } = result;
    this.sliders.show(leaves, this.bench.draft.moved);
    this.mistake.disabled = this.update.disabled = !backward;
    if (error) return this.bench.fail(error);
    const instead = "To see a graph, give its result to backprop, as in backprop(loss).";
    this.bench.pane.show(picture, instead, afresh);
    byId("remarks").replaceChildren(...this.remarks(result).map((remark) => make("p", {}, remark)));
  }

  /** Answers to what a newcomer is about to ask. */
  private remarks({ picture, unlabelled, gradsAreZero, nonFinite }: GraphResult) {
    const remarks = nonFinite ? [nonFinite] : [];
    if (picture && "drawing" in picture)
      remarks.push("draw_dot gives a still picture. For sliders and steps, use backprop.");
    if (unlabelled.length) {
      const names = unlabelled.length > 4 ? [...unlabelled.slice(0, 3), "others"] : unlabelled;
      const have = names.length > 1 ? "have" : "has";
      remarks.push(
        `${new Intl.ListFormat("en-GB").format(names)} ${have} no slider, since only a leaf with a label gets one: Value(…, label="${names[0]}").`,
      );
    }
    if (gradsAreZero && (READS_GRAD.test(this.bench.draft.code) || this.bench.output.text.includes("grad=")))
      remarks.push(
        "Every .grad is 0, since backprop shows the backward pass without changing your Values. To fill them in, call .backward().",
      );
    return remarks;
  }
}
