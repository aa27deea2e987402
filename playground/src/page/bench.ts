// What the three views share: the draft that is open, the editor, Python, its output and the graph.
import * as v from "valibot";
import type { Examples } from "../examples.ts";
import type { Entry } from "./catalogue.ts";
import { byId } from "./dom.ts";
import { Editor } from "./editor.ts";
import { Output } from "./output.ts";
import { Pane } from "./pane.ts";
import { rehearsalOf } from "./rehearsed.ts";
import type { Failure } from "./replies.ts";
import { Runtime } from "./runtime.ts";
import type { Store } from "./store.ts";
import { type Draft, same } from "./work.ts";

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
  /** The draft has been discarded, and `open` follows. */
  startOver?(): void;
  /** What a link holds, in words, if that is not the code and the settings. */
  contents?(asExercise: boolean): string[];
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
  editor: Editor;
  output: Output;
  pane: Pane;
  runtime: Runtime;
  view?: View;
  /** "view/example" */
  key = "";
  entry: Entry = { id: "", title: "", note: "", draft: { code: "" } };
  /** Code from a link or a file waits for the reader to press Run. */
  allowed = false;
  private visit = 0;
  private newest = new Map<string, object>();
  private lateError = 0;
  /** Where the present run was when it was found to be slow. */
  private slowLine: number | null = null;

  constructor(public store: Store) {
    const edited = (code: string) => {
      this.change({ code });
      this.slowLine = null;
      this.view?.edited?.();
    };
    this.editor = new Editor(byId("editor"), edited, () => this.run());
    this.output = new Output(this.editor);
    this.pane = new Pane((line) => this.editor.mark("step", line));
    this.runtime = new Runtime({
      onStatus: () => this.showStatus(),
      onPrint: (text) => this.output.print(text),
      onSlow: (message, line) => {
        this.slowLine = line;
        this.output.end({ message, trace: "", line }, "waiting");
      },
      onNotLoaded: (message) => {
        this.fail({ message, trace: "", line: null });
        byId("error").scrollIntoView({ block: "nearest" });
      },
    });
    byId("run").onclick = () => this.run();
    byId("stop").onclick = () => this.stop();
  }

  /** Each link or file gets an interpreter of its own, which has never met your saved work. */
  beginVisit() {
    this.allow(!this.store.address);
    this.runtime.restart();
  }

  allow(allowed = true) {
    this.allowed = allowed;
    byId("results").inert = !allowed;
  }

  /** The id of the open preset, or of the one that the open exercise was made from. */
  get preset() {
    return this.entry.exercise?.preset ?? this.entry.id;
  }

  /** What Start over returns to. */
  get original(): Draft {
    return this.store.sent?.drafts[this.key] ?? this.entry.draft;
  }

  get draft(): Draft {
    return this.store.work.drafts[this.key] ?? this.original;
  }

  change(changes: Partial<Draft>) {
    this.store.put(this.key, { ...this.draft, ...changes });
    this.offerUndo(null);
    byId<HTMLButtonElement>("restore").disabled = false;
  }

  /** Until the next edit, Undo takes the place of Start over. */
  offerUndo(undo: (() => void) | null) {
    byId("undo").onclick = undo;
    byId("undo").hidden = !undo;
    byId("restore").hidden = Boolean(undo);
  }

  /** Show the draft afresh. Replies to earlier requests no longer count. */
  begin(view: View) {
    this.view?.close?.();
    this.view = view;
    this.visit++;
    const rehearsed = this.store.work.drafts[this.key] ? undefined : rehearsalOf(this.key);
    byId<HTMLButtonElement>("restore").disabled = same(this.draft, this.original);
    this.offerUndo(null);
    this.output.begin();
    this.output.print(rehearsed?.printed ?? "");
    this.fail(null);
    this.pane.show(null, this.allowed ? "Waiting for Python …" : "Read the code, and press Run.");
    view.open(rehearsed?.result);
  }

  /** It replaces whatever is running or waiting to run. */
  private async run() {
    const { visit } = this;
    this.allow();
    this.view?.halt?.();
    this.newest.clear();
    await this.runtime.vacate();
    if (visit === this.visit) this.view?.run();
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
        this.slowLine = null;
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
      this.fail(message ? { message, trace: "", line: this.slowLine } : null); // none, if it was replaced
    }
  }
}
