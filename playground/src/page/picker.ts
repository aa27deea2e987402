// The tabs, the list of examples, the note on the open one, and Start over.
import type { Bench, View } from "./bench.ts";
import { Catalogue, type Entry } from "./catalogue.ts";
import { agreed, byId, make } from "./dom.ts";
import { type Draft, VIEWS, type ViewName } from "./work.ts";

export class Picker {
  catalogue = new Catalogue((view) => this.views[view]?.examples ?? []);
  private list = byId<HTMLSelectElement>("example");

  constructor(
    private bench: Bench,
    private views: Record<ViewName, View>,
  ) {
    for (const view of VIEWS) byId(`tab-${view}`).onclick = () => view === this.work.view || this.open(view);
    this.list.onchange = () => this.open(this.work.view, this.list.value);
    this.list.onfocus = () => this.fill(); // for the ticks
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
    if (task === undefined)
      byId("note").innerHTML = entry.note; // the site's own words
    else byId("note").replaceChildren(make("h2", {}, entry.title), make("p", { className: "task" }, task));
    byId("source").scrollTop = 0;
    bench.key = `${view}/${entry.id}`;
    bench.entry = entry;
    this.fill();
    bench.editor.open(bench.draft.code);
    bench.begin(this.views[view]);
  }

  fill() {
    const { view, open, drafts } = this.work;
    const labelled = this.catalogue.entries(view, this.work).map(({ id, title }) => {
      return { value: id, text: drafts[`${view}/${id}`]?.done ? `${title} ✓` : title };
    });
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
    bench.offerUndo(() => this.replaceDraft(discarded));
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
    const { store, key, entry } = this.bench;
    if (!(await agreed(`Remove “${entry.title}” and your work on it?`, "Remove it"))) return;
    delete this.work.exercises[key];
    store.put(key, undefined);
    this.open(this.work.view, entry.exercise?.preset);
  }
}
