// Python, in a worker inside a sandboxed frame. Removing the frame ends it, whatever it is doing.
import * as v from "valibot";
import type { Order } from "../worker/worker.ts";
import { make } from "./dom.ts";
import { file } from "./files.ts";
import { Reply } from "./replies.ts";

export type Status =
  "Loading Python" | "Restarting Python" | "Loading NumPy" | "Running" | "Ready" | "Not loaded";

type Prepare = () => [name: string, request: object] | undefined;

const NOTICEABLE = 250; // milliseconds; a shorter run does not count as running
const CRASHED = "Python crashed, and is starting again. Your code is kept.";

/** One life of the interpreter. */
class Interpreter {
  private frame = make("iframe", { src: SITE.sandbox, hidden: true });
  private channel = new MessageChannel();
  pending?: { resolve(reply: string): void; reject(error: Error): void };
  ended = false;

  constructor(onPrint: (text: string) => void, onCrash: () => void) {
    this.channel.port1.onmessage = ({ data }) => {
      if (typeof data?.printed === "string") onPrint(data.printed);
      else if (typeof data?.reply === "string") this.pending?.resolve(data.reply);
      else {
        console.warn(data?.crash);
        onCrash();
      }
    };
  }

  async boot() {
    const [script, wasm, stdlib, packages] = await Promise.all([
      file("worker"),
      file("wasm"),
      file("stdlib"),
      file("packages"),
    ]);
    this.frame.sandbox.add("allow-scripts");
    await new Promise((resolve) => {
      document.body.appendChild(this.frame).onload = resolve;
    });
    this.frame.contentWindow?.postMessage(new TextDecoder().decode(script), "*", [this.channel.port2]);
    await this.send({ boot: { wasm, stdlib, packages } });
  }

  send(order: Order): Promise<string> {
    this.channel.port1.postMessage(order);
    return new Promise((resolve, reject) => {
      this.pending = { resolve, reject };
    });
  }

  end(reason: string) {
    this.ended = true;
    this.channel.port1.close();
    this.frame.remove();
    this.pending?.reject(new Error(reason));
  }
}

export class Runtime {
  status: Status = "Not loaded";
  /** Grows at each restart, after which Python remembers nothing. */
  lives = 0;
  private interpreter?: Interpreter;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private onStatus: () => void,
    private onPrint: (text: string) => void,
    private onFailure: (message: string) => void,
  ) {}

  private report(status: Status) {
    this.status = status;
    this.onStatus();
  }

  /** Ends any run with an error that gives `reason`, and drops those that wait behind it. */
  restart(reason = "") {
    this.interpreter?.end(reason);
    this.report(this.lives++ ? "Restarting Python" : "Loading Python");
    let booted = false;
    const python = new Interpreter(this.onPrint, () =>
      booted ? this.restart(CRASHED) : python.end("this browser could not start it"),
    );
    this.interpreter = python;
    this.queue = python.boot().then(
      () => {
        booted = true;
        this.report("Ready");
      },
      (error) => {
        this.report("Not loaded");
        this.onFailure(`Python did not load: ${error.message}. Press Run to try again.`);
      },
    );
  }

  /** A run that is about to end by itself is spared, and with it all that Python holds. */
  stop() {
    const running = this.interpreter?.pending;
    const end = () => {
      if (this.status === "Running" && running === this.interpreter?.pending) this.restart("Stopped.");
    };
    setTimeout(end, this.status === "Running" ? 0 : NOTICEABLE);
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
    const send = async () => {
      const request = !python.ended && JSON.stringify(prepare());
      if (!request) return;
      const timer = setTimeout(() => python.ended || this.report("Running"), NOTICEABLE);
      const reply = await python.send({ request }).finally(() => clearTimeout(timer));
      return v.parse(Reply, JSON.parse(reply));
    };
    try {
      const reply = await send();
      if (!reply || !("needsNumPy" in reply)) return reply;
      this.report("Loading NumPy");
      const install = await file("numpy").catch((error) => {
        throw new Error(`NumPy did not load: ${error.message}. Press Run to try again.`);
      });
      await python.send({ install });
      return await send();
    } finally {
      if (!python.ended) this.report("Ready");
    }
  }
}
