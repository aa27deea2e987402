// Python as the page sees it: requests take turns, and the interpreter starts again when it must.
import * as v from "valibot";
import { file } from "./files.ts";
import { Interpreter, type Listeners } from "./interpreter.ts";
import { Reply } from "./replies.ts";

export type Status =
  "Loading Python" | "Restarting Python" | "Loading NumPy" | "Running" | "Ready" | "Not loaded";

/** With `seconds`, Python itself gives up after that long. */
export type Request = object & { seconds?: number };
type Prepare = () => [name: string, request: Request] | undefined;

interface Watcher extends Omit<Listeners, "onCrash"> {
  onStatus(): void;
  onNotLoaded(message: string): void;
}

const NOTICEABLE = 250; // milliseconds; a shorter run does not count as running
const RESTART = 3; // seconds that a restart costs, and so the least that a run is worth waiting for
const CRASHED = "Python crashed, and is starting again. Your code is kept.";

export class Runtime {
  status: Status = "Not loaded";
  /** Grows at each restart, after which Python remembers nothing. */
  lives = 0;
  private interpreter?: Interpreter;
  private queue: Promise<unknown> = Promise.resolve();
  private running?: { reply: Promise<string>; overdue: number };

  constructor(private watcher: Watcher) {}

  private report(status: Status) {
    this.status = status;
    this.watcher.onStatus();
  }

  /** Ends any run with an error that gives `reason`, and drops those that wait behind it. */
  restart(reason = "") {
    this.interpreter?.end(reason);
    this.running = undefined;
    this.report(this.lives++ ? "Restarting Python" : "Loading Python");
    const python = new Interpreter({ ...this.watcher, onCrash: () => this.restart(CRASHED) });
    this.interpreter = python;
    this.queue = python.boot().then(
      () => this.report("Ready"),
      (error) => {
        if (python !== this.interpreter) return;
        this.report("Not loaded");
        this.watcher.onNotLoaded(`Python did not load: ${error.message}. Press Run to try again.`);
      },
    );
  }

  /** A run that is about to end by itself is spared, and with it all that Python holds. */
  stop() {
    const { running } = this;
    const end = () => running && running === this.running && this.restart("Stopped.");
    setTimeout(end, this.status === "Running" ? 0 : NOTICEABLE);
  }

  /** Waits for the present run to end, and ends it if it is overdue. */
  async vacate() {
    const { running } = this;
    if (!running) return;
    const overdue = new Promise((resolve) => setTimeout(resolve, running.overdue - performance.now()));
    await Promise.race([running.reply.catch(() => {}), overdue]);
    if (running === this.running) this.restart();
  }

  /** Requests take turns. When its turn comes, `prepare` gives one, or nothing to withdraw it. */
  ask(prepare: Prepare) {
    if (this.status === "Not loaded") this.restart();
    const python = this.interpreter;
    const answer = this.queue.then(() =>
      python && this.status !== "Not loaded" ? this.exchange(python, prepare) : undefined,
    );
    this.queue = answer.catch(() => {});
    return answer;
  }

  private async exchange(python: Interpreter, prepare: Prepare) {
    try {
      const reply = await this.send(python, prepare);
      if (!reply || !("needsNumPy" in reply)) return reply;
      this.report("Loading NumPy");
      const install = await file("numpy").catch((error) => {
        throw new Error(`NumPy did not load: ${error.message}. Press Run to try again.`);
      });
      await python.send({ install });
      return await this.send(python, prepare);
    } finally {
      if (!python.ended) this.report("Ready");
    }
  }

  private async send(python: Interpreter, prepare: Prepare) {
    const request = !python.ended && prepare();
    if (!request) return;
    const timer = setTimeout(() => python.ended || this.report("Running"), NOTICEABLE);
    const reply = python.send({ request: JSON.stringify(request) }).finally(() => {
      clearTimeout(timer);
      if (!python.ended) this.running = undefined;
    });
    this.running = { reply, overdue: performance.now() + 1000 * ((request[1].seconds ?? 0) + RESTART) };
    return v.parse(Reply, JSON.parse(await reply));
  }
}
