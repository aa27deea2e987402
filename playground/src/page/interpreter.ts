// One life of Python, in a worker inside a sandboxed frame. Removing the frame ends it, whatever it does.
import type { Order } from "../worker/worker.ts";
import { make } from "./dom.ts";
import { file } from "./files.ts";
import { BROWSERS, whyNoFiles, whyNoSandbox } from "./hosting.ts";

const SILENCE = 3000; // milliseconds after loading by which a frame whose script runs has said so

export interface Listeners {
  onPrint(text: string): void;
  /** A run that has no limit on its time is taking long. */
  onSlow(message: string, line: number | null): void;
  onCrash(): void;
}

export class Interpreter {
  private frame = make("iframe", { src: SITE.sandbox, hidden: true });
  private channel = new MessageChannel();
  private pending?: { resolve(reply: string): void; reject(error: Error): void };
  private life = new AbortController();
  private booted = false;

  constructor({ onPrint, onSlow, onCrash }: Listeners) {
    this.channel.port1.onmessage = ({ data }) => {
      if (typeof data?.printed === "string") onPrint(data.printed);
      else if (typeof data?.slow === "string") onSlow(data.slow, Number(data.line) || null);
      else if (typeof data?.reply === "string") this.pending?.resolve(data.reply);
      else {
        console.warn(data?.crash);
        if (this.booted) onCrash();
        else this.end(`this browser could not start it. ${BROWSERS}`);
      }
    };
  }

  get ended() {
    return this.life.signal.aborted;
  }

  async boot() {
    const files = Promise.all([file("worker"), file("wasm"), file("stdlib"), file("packages")]);
    const [[script, wasm, stdlib, packages]] = await Promise.all([
      files.catch((error) => Promise.reject(new Error(whyNoFiles(error)))),
      this.openFrame(),
    ]);
    this.frame.contentWindow?.postMessage(new TextDecoder().decode(script), "*", [this.channel.port2]);
    await this.send({ boot: { wasm, stdlib, packages } });
    this.booted = true;
  }

  /** A frame that a header has blocked loads like any other, and then says nothing. */
  private openFrame() {
    return new Promise<void>((resolve, reject) => {
      let alive = false;
      const giveUp = async () => this.end(await whyNoSandbox());
      const hear = ({ source, data }: MessageEvent) => {
        if (source !== this.frame.contentWindow || this.booted) return;
        alive = true;
        if (data === "alive") resolve();
        else giveUp();
      };
      addEventListener("message", hear, { signal: this.life.signal });
      this.life.signal.onabort = () => reject(this.life.signal.reason);
      this.frame.sandbox.add("allow-scripts");
      this.frame.onload = () => setTimeout(() => alive || giveUp(), SILENCE);
      document.body.append(this.frame);
    });
  }

  send(order: Order): Promise<string> {
    return new Promise((resolve, reject) => {
      if (this.ended) return reject(this.life.signal.reason);
      this.pending = { resolve, reject };
      this.channel.port1.postMessage(order);
    });
  }

  end(reason: string) {
    this.life.abort(new Error(reason));
    this.channel.port1.close();
    this.frame.remove();
    this.pending?.reject(this.life.signal.reason);
  }
}
