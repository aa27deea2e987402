// The Graph view. It runs as you type, and at each move of a slider.
import { GRAPH_EXAMPLES } from "../examples.ts";
import { type Bench, UNASKED, type View } from "../page/bench.ts";
import { byId } from "../page/dom.ts";
import { GraphResult } from "../page/replies.ts";
import type { Draft } from "../page/work.ts";
import { Sliders } from "./sliders.ts";

export class GraphView implements View {
  examples = GRAPH_EXAMPLES;
  private mistake = byId<HTMLSelectElement>("mistake");
  private update = byId<HTMLSelectElement>("update");
  private putBack = byId("put-back");
  private sliders = new Sliders(byId("sliders"), (key, value) =>
    this.set({ moved: { ...this.bench.draft.moved, [key]: value } }),
  );

  constructor(private bench: Bench) {
    this.mistake.onchange = () =>
      this.set({ mistake: (this.mistake.value || null) as Draft["mistake"] }, true);
    this.update.onchange = () => this.set({ lr: Number(this.update.value) || null });
    this.putBack.onclick = () => this.set({ moved: {} });
  }

  open(rehearsed: unknown) {
    this.mistake.value = this.bench.draft.mistake ?? "";
    this.update.value = String(this.bench.draft.lr ?? "");
    this.sliders.show([]);
    this.putBack.hidden = true;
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
    const request = { code, moved, mistake, lr, seconds };
    const result = await this.bench.ask("graph_view.run", request, GraphResult, { typing });
    if (result) this.show(result, afresh);
  }

  private show({ picture, leaves, backward }: GraphResult, afresh = false) {
    const { moved = {} } = this.bench.draft;
    this.bench.pane.show(
      picture,
      "To see a graph, give its result to backprop, as in backprop(loss).",
      afresh,
    );
    this.sliders.show(leaves, moved);
    this.putBack.hidden = !Object.keys(moved).length;
    this.mistake.disabled = this.update.disabled = !backward;
  }
}
