// What the three views share: the draft that is open, the editor, Python, its output and the graph.
import * as v from "valibot";
import type { Examples } from "../examples.ts";
import { byId } from "./dom.ts";
import { Editor } from "./editor.ts";
import { Output } from "./output.ts";
import { Pane } from "./pane.ts";
import type { Failure } from "./replies.ts";
import { Runtime } from "./runtime.ts";
import { Store } from "./store.ts";
import type { Draft } from "./work.ts";

/** Seconds for code that runs without a press of Run. */
export const UNASKED = 3;

export interface View {
  examples: Examples;
  /** An example has opened. `rehearsed` is its result, if it is as the site was built. */
  open(rehearsed: unknown): void;
  close?(): void;
  run(): void;
  edited?(): void;
  /** Stop whatever goes on by itself. */
  halt?(): void;
  /** The drafts that a link needs beside the open one. */
  reliesOn?(): string[];
  playing?: boolean;
}

interface Asking {
  /** The reply continues the last run, whose output stays. */
  follows?: boolean;
  /** Wait a moment before showing an error, since the line may be half typed. */
  typing?: boolean;
  /** A newer request does not make this one needless, as with a step of training. */
  counts?: boolean;
}

export class Bench {
  store = new Store(location.hash);
  editor: Editor;
  output: Output;
  pane: Pane;
  runtime: Runtime;
  view?: View;
  /** "view/example" */
  key = "";
  original: Draft = { code: "" };
  /** Code from a link waits for the reader to press Run. */
  allowed = !this.store.fromLink;
  private visit = 0;
  private newest = new Map<string, object>();
  private lateError = 0;

  constructor() {
    const edited = (code: string) => {
      this.change({ code });
      this.view?.edited?.();
    };
    this.editor = new Editor(byId("editor"), edited, () => this.run());
    this.output = new Output(this.editor);
    this.pane = new Pane((line) => this.editor.mark("step", line));
    this.runtime = new Runtime(
      () => this.showStatus(),
      (text) => this.output.print(text),
      (message) => this.fail({ message, trace: "", line: null }),
    );
    byId("results").inert = !this.allowed;
    byId("run").onclick = () => this.run();
    byId("stop").onclick = () => this.stop();
  }

  get draft(): Draft {
    return this.store.work.drafts[this.key] ?? this.original;
  }

  change(changes: Partial<Draft>) {
    this.store.work.drafts[this.key] = { ...this.draft, ...changes };
    this.store.save();
    byId<HTMLButtonElement>("restore").disabled = false;
  }

  /** Show the draft afresh. Replies to earlier requests no longer count. */
  begin(view: View) {
    this.view?.close?.();
    this.view = view;
    this.visit++;
    const untouched = this.draft === this.original;
    const rehearsed = untouched ? SITE.results[this.key] : undefined;
    byId<HTMLButtonElement>("restore").disabled = untouched;
    this.output.begin();
    this.output.print(rehearsed?.printed ?? "");
    this.fail(null);
    this.pane.show(null, this.allowed ? "Waiting for Python …" : "Read the code, and press Run.");
    view.open(rehearsed?.result);
  }

  private run() {
    this.allowed = true;
    byId("results").inert = false;
    this.view?.run();
  }

  private stop() {
    this.view?.halt?.();
    this.runtime.stop();
  }

  showStatus() {
    const { status } = this.runtime;
    const loading = /^(Loading|Restarting)/.test(status);
    const text = status + (loading || status === "Running" ? " …" : "");
    if (byId("status").textContent !== text) byId("status").textContent = text;
    byId("progress").hidden = !loading;
    byId<HTMLButtonElement>("stop").disabled = status !== "Running" && !this.view?.playing;
  }

  fail(failure: Failure | null) {
    clearTimeout(this.lateError);
    this.output.end(failure);
    if (failure) this.pane.fade();
  }

  /** Nothing comes back after an error, which it shows, or if the request was overtaken. */
  async ask<Result>(
    name: string,
    request: object,
    shape: v.GenericSchema<unknown, Result>,
    how: Asking = {},
  ) {
    if (!this.allowed) return;
    const visit = this.visit;
    this.newest.set(name, request);
    const overtaken = () => !how.counts && this.newest.get(name) !== request;
    clearTimeout(this.lateError);
    try {
      const reply = await this.runtime.ask(() => {
        if (visit !== this.visit || overtaken()) return;
        if (!how.follows) this.output.begin();
        return [name, request];
      });
      if (!reply || visit !== this.visit) return;
      if ("error" in reply) {
        if (!overtaken())
          this.lateError = window.setTimeout(() => this.fail(reply.error), how.typing ? 700 : 0);
      } else if ("result" in reply) {
        const result = v.parse(shape, reply.result);
        this.fail(null);
        return result;
      }
    } catch (error) {
      const forged = v.isValiError(error) || error instanceof SyntaxError;
      const message = forged
        ? "The code changed Python's reply, so it is not shown."
        : (error as Error).message;
      this.fail({ message, trace: "", line: null });
    }
  }
}
