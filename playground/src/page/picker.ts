// The tabs, the list of examples, the note on the open one, and Start over.
import type { Bench, View } from "./bench.ts";
import { Catalogue, type Entry } from "./catalogue.ts";
import { agreed, byId, make } from "./dom.ts";
import { type Draft, same, VIEWS, type ViewName, type Work } from "./work.ts";

export class Picker {
  catalogue = new Catalogue((view) => this.views[view]?.examples ?? []);
  private list = byId<HTMLSelectElement>("example");

  constructor(
    private bench: Bench,
    private views: Record<ViewName, View>,
  ) {
    for (const view of VIEWS) byId(`tab-${view}`).onclick = () => view === this.work.view || this.open(view);
    this.list.onchange = () => this.open(this.work.view, this.list.value);
    byId("restore").onclick = () => this.startOver();
    byId("remove").onclick = () => this.remove();
  }

  private get work() {
    return this.bench.store.work;
  }

  open(view = this.work.view, wanted = this.work.open[view]) {
    const { bench, work } = this;
    const entries = this.catalogue.entries(view, work);
    const entry: Entry = entries.find(({ id }) => id === wanted) ?? this.views[view].examples[0];
    work.view = document.body.dataset.view = view;
    work.open[view] = entry.id;
    bench.store.save();
    if (!bench.store.address) history.replaceState(null, "", `#${view}`);
    for (const name of VIEWS) byId(`tab-${name}`).setAttribute("aria-pressed", String(name === view));
    const task = entry.exercise?.task;
    // Only the site's own words are HTML.
    if (task === undefined) byId("note").innerHTML = entry.note + (entry.answer ?? "");
    else byId("note").innerHTML = view === "build" ? entry.note : "";
    if (task) byId("note").prepend(make("p", { className: "task" }, task));
    if (entry.exercise) byId("note").prepend(make("h2", {}, entry.title));
    byId("source").scrollTop = 0;
    bench.key = `${view}/${entry.id}`;
    bench.entry = entry;
    this.fill();
    bench.editor.open(bench.draft.code);
    bench.begin(this.views[view]);
  }

  /** Opens it for a button that then goes away. The focus moves to the note, which is to be read next. */
  goTo(id?: string, view = this.work.view) {
    this.open(view, id);
    byId("note").focus();
  }

  /** Shows what another tab has saved. */
  follow(before: Work["drafts"]) {
    const { bench, work } = this;
    if (!this.catalogue.entries(work.view, work).some(({ id }) => id === bench.entry.id)) return this.open();
    this.fill();
    const differs = ({ id, draft }: Entry) => {
      const key = `${work.view}/${id}`;
      return !same(before[key] ?? draft, work.drafts[key] ?? draft);
    };
    if (!this.catalogue.family(work.view, work).some(differs)) return;
    if (bench.draft.code !== bench.editor.code) bench.editor.open(bench.draft.code);
    bench.begin(this.views[work.view]);
  }

  /** In Build only the open family lists its stages, so that picking one never leaves an exercise. */
  private listed() {
    const { view, drafts } = this.work;
    const [{ family }, { examples }] = [this.bench.entry, this.views[view]];
    // A link to an exercise has no way into the lesson's own stages, which would not be handed in.
    const hasLesson = !this.bench.store.address || examples.some(({ id }) => drafts[`${view}/${id}`]);
    const isFirst = (entry: Entry) => entry.id === entry.family || (hasLesson && entry === examples[0]);
    const stageOf = (entry: Entry) =>
      family && entry.family === family ? examples.findIndex(({ id }) => id === entry.exercise?.preset) : -1;
    return this.catalogue
      .entries(view, this.work)
      .filter((entry) => entry.family === family || isFirst(entry))
      .sort((a, b) => stageOf(a) - stageOf(b))
      .map((entry) => {
        const stage = examples[stageOf(entry)];
        const title = stage ? `${stage.title} · ${entry.title}` : entry.title;
        const { done } = drafts[`${view}/${entry.id}`] ?? entry.draft;
        return { value: entry.id, text: done ? `${title} ✓` : title };
      });
  }

  fill() {
    const { view, open } = this.work;
    const labelled = this.listed();
    // Options that are replaced while the list opens would close it.
    const shown = [...this.list.options].map(({ value, textContent }) => ({ value, text: textContent }));
    if (JSON.stringify(shown) !== JSON.stringify(labelled))
      this.list.replaceChildren(...labelled.map((option) => make("option", option)));
    this.list.value = open[view] ?? "";
    byId("remove").hidden = !this.bench.entry.exercise || Boolean(this.bench.store.address);
  }

  private async startOver() {
    const { bench } = this;
    const question = `Go back to the start of “${bench.entry.title}”? This discards your code and settings for it.`;
    if (!(await agreed(question, "Discard them"))) return;
    const discarded = bench.draft;
    // A link's draft has to be stored, or the preset would show through.
    this.replaceDraft(bench.original === bench.entry.draft ? undefined : bench.original);
    bench.offerUndo(async () => {
      await bench.store.catchUp(); // newer code from another tab takes the offer away
      if (!byId("undo").hidden) this.replaceDraft(discarded);
      byId("restore").focus();
    });
    byId("undo").focus();
  }

  private replaceDraft(draft: Draft | undefined) {
    const { bench } = this;
    const view = this.views[this.work.view];
    bench.editor.replace((draft ?? bench.original).code);
    bench.store.put(bench.key, draft);
    view.startOver?.();
    bench.begin(view);
  }

  private async remove() {
    const { store, entry } = this.bench;
    if (!(await agreed(`Remove “${entry.title}” and your work on it?`, "Remove it"))) return;
    const { view } = this.work;
    for (const { id } of this.catalogue.family(view, this.work)) {
      delete this.work.exercises[`${view}/${id}`];
      store.put(`${view}/${id}`, undefined);
    }
    this.goTo(entry.exercise?.preset);
  }
}
