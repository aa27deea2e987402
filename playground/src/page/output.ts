// What the code printed, and its error.
import { byId, make } from "./dom.ts";
import type { Editor } from "./editor.ts";
import type { Failure } from "./replies.ts";

export class Output {
  private printed = byId("printed");
  private error = byId("error");
  text = "";
  private due = 0;

  constructor(private editor: Editor) {}

  /** The last run's text stays until there is news, so that a slider does not make it flicker. */
  begin() {
    this.text = "";
  }

  print(text: string) {
    this.text += text;
    this.due ||= window.setTimeout(() => this.flush(), 100);
  }

  private flush() {
    clearTimeout(this.due);
    this.due = 0;
    // A carriage return starts its line again, as in a progress bar.
    const lines = this.text.split(/\r?\n/).map((line) => line.slice(line.lastIndexOf("\r") + 1));
    const shown = lines.join("\n");
    if (this.printed.textContent !== shown) this.printed.textContent = shown;
  }

  /** While it is `waiting`, the run goes on, and the failure is only a warning. */
  end(failure: Failure | null = null, kind: "failed" | "waiting" = "failed") {
    this.flush();
    this.editor.mark("error", failure?.line);
    this.error.hidden = !failure;
    this.error.className = kind;
    this.error.replaceChildren();
    if (!failure) return;
    const { line, message, trace } = failure;
    if (line)
      this.error.append(make("button", { onclick: () => this.editor.goTo(line) }, `Line ${line}`), " ");
    this.error.append(make("strong", {}, message), make("pre", {}, trace));
  }
}
