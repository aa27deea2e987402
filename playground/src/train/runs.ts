// The runs that Python holds. Each example keeps its own, and the one that it last replaced.
import * as v from "valibot";
import type { Bench } from "../page/bench.ts";
import type { Draft } from "../page/work.ts";
import { extended, type Losses } from "./curves.ts";
import { Failed, Inspection, Recoded, type Scene, Script, Snapshot } from "./replies.ts";
import { controlsOf, sameData, startRequest } from "./requests.ts";

const FOLLOWS = { follows: true, counts: true };
let count = 0;

export class Run {
  readonly id = ++count;
  /** Settles once Python has made the model, or failed to. */
  readonly begun: Promise<Snapshot | undefined>;
  failed = false;
  steps = 0;
  scene?: Scene;
  losses: Losses = [];
  private life: number;

  /** `draft` holds the code and the data that the run is of, and its latest controls. */
  constructor(
    private bench: Bench,
    public draft: Draft,
    keep: number[],
    seconds?: number,
  ) {
    const request = { ...startRequest(draft, this.id, keep), seconds };
    const asked = this.ask("start", request, Snapshot, {});
    this.life = bench.runtime.lives;
    this.begun = asked.then((snapshot) => {
      this.failed = !snapshot;
      return this.record(snapshot);
    });
  }

  /** Python forgets everything when it restarts. */
  get lost() {
    return this.life !== this.bench.runtime.lives;
  }

  get usable() {
    return !this.failed && !this.lost && sameData(this.draft, this.bench.draft);
  }

  async advance(steps: number) {
    this.draft = { ...this.bench.draft, code: this.draft.code };
    const request = { controls: controlsOf(this.draft), steps, seen: this.scene?.version };
    return this.record(await this.ask("advance", request, Snapshot));
  }

  inspect(row: number | null, rate: number) {
    return this.ask("inspect", { row, rate }, Inspection);
  }

  async script() {
    return (await this.ask("export", {}, Script))?.script;
  }

  /** Whether the editor's code does the same as the run's. Nothing comes back if Python cannot say. */
  async matchesEditor() {
    const { code } = this.bench.draft;
    if (code === this.draft.code) return true;
    const same = (await this.ask("recode", { code }, Recoded))?.same;
    if (same) this.draft = { ...this.draft, code };
    return same;
  }

  private record(snapshot: Snapshot | undefined) {
    if (!snapshot) return;
    this.steps = snapshot.steps;
    this.scene = snapshot.scene ?? this.scene;
    this.losses = extended(this.losses, snapshot);
    return { ...snapshot, scene: this.scene ?? null };
  }

  private async ask<Result extends object>(
    name: string,
    request: object,
    shape: v.GenericSchema<unknown, Result>,
    how: object = FOLLOWS,
  ) {
    const either = v.union([Failed, shape]);
    const reply = await this.bench.ask(`train_view.${name}`, { run: this.id, ...request }, either, how);
    if (!reply || !("failure" in reply)) return reply;
    this.bench.fail(reply.failure);
  }
}

export class Runs {
  private byExample = new Map<string, { current?: Run; replaced?: Run }>();

  constructor(private bench: Bench) {}

  private get here() {
    return this.byExample.get(this.bench.key) ?? {};
  }

  get current() {
    return this.here.current;
  }

  get replaced() {
    const { replaced } = this.here;
    return replaced?.lost ? undefined : replaced;
  }

  start(seconds?: number) {
    const replaced = this.current?.steps ? this.current : this.replaced;
    this.byExample.set(this.bench.key, { replaced });
    const all = [...this.byExample.values()].flatMap(({ current, replaced }) => [current, replaced]);
    const keep = all.flatMap((run) => (run ? [run.id] : []));
    const current = new Run(this.bench, this.bench.draft, keep, seconds);
    this.byExample.set(this.bench.key, { current, replaced });
    return current;
  }

  swap() {
    this.byExample.set(this.bench.key, { current: this.replaced, replaced: this.current });
  }

  forget() {
    this.byExample.delete(this.bench.key);
  }
}
