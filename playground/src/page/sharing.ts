// The Share dialog: a link to the open work, or to an exercise made of it.
import type { Bench } from "./bench.ts";
import type { Catalogue } from "./catalogue.ts";
import { byId } from "./dom.ts";
import { saveWork } from "./my-work.ts";
import { tablesIn } from "./shelf.ts";
import { type Draft, emptyWork, idOf, LONGEST_LINK, toFragment, type Work } from "./work.ts";

const HOPELESS = 500_000; // characters of a table; packing more would only keep the reader waiting

const count = (n: number) => n.toLocaleString("en");

/** Nobody expects a link to hold a table that is not in use, and it may be private. */
function toSend({ wording: _, table, ...draft }: Draft): Draft {
  return draft.shape === "table" ? { ...draft, table } : draft;
}

export class Sharing {
  private dialog = byId<HTMLDialogElement>("sharing");
  private link = byId<HTMLInputElement>("link");
  private words = byId("link-words");
  private name = byId<HTMLInputElement>("sender");
  private asExercise = byId<HTMLInputElement>("as-exercise");
  private title = byId<HTMLInputElement>("exercise-title");
  private task = byId<HTMLTextAreaElement>("exercise-task");

  constructor(
    private bench: Bench,
    private catalogue: Catalogue,
  ) {
    byId("share").onclick = () => this.open();
    byId("copy").onclick = () => this.copy();
    byId("share-file").onclick = () => saveWork("micrograd-shared.json", this.work());
    this.asExercise.onchange = this.name.oninput = () => this.show();
    this.title.oninput = this.task.oninput = () => {
      bench.change({ wording: { title: this.title.value, task: this.task.value } });
      this.show();
    };
  }

  private open() {
    const { draft, entry } = this.bench;
    this.asExercise.checked = false;
    this.title.value = draft.wording?.title ?? entry.exercise?.title ?? "";
    this.task.value = draft.wording?.task ?? entry.exercise?.task ?? "";
    this.words.before(byId("signature"));
    this.dialog.showModal();
    this.show();
  }

  private work(): Work {
    const { store, key, entry, draft } = this.bench;
    const { view, drafts } = store.work;
    const work = { ...emptyWork(), view, open: { [view]: entry.id } };
    if (this.asExercise.checked) {
      const { done: _, ...start } = toSend(draft);
      const [title, task] = [this.title.value.trim() || "Exercise", this.task.value.trim()];
      const exercise = { title, task, preset: this.bench.preset, start };
      const id = idOf(exercise);
      return { ...work, open: { [view]: id }, exercises: { [`${view}/${id}`]: exercise } };
    }
    const name = this.name.value.trim();
    if (entry.exercise || name) {
      const { open, exercises } = this.catalogue.copy(view, store.work, entry.id, name);
      for (const exercise of Object.values(exercises)) exercise.start = toSend(exercise.start);
      return { ...work, open: { [view]: open }, exercises };
    }
    for (const { id } of this.catalogue.family(view, store.work)) {
      const other = drafts[`${view}/${id}`];
      if (other) work.drafts[`${view}/${id}`] = toSend(other);
    }
    work.drafts[key] = toSend(draft); // a preset goes whole, since a later site may have changed it
    return work;
  }

  show(opening = "Copy this link") {
    if (!this.dialog.open) return;
    const work = this.work();
    const tables = tablesIn(work);
    const fragment = tables.some(({ text }) => text.length > HOPELESS) ? undefined : toFragment(work);
    const fits = fragment !== undefined && fragment.length <= LONGEST_LINK;
    byId("wording").hidden = !this.asExercise.checked;
    byId("signature").hidden = this.asExercise.checked;
    this.link.hidden = byId("copy").hidden = !fits;
    this.link.value = fits ? new URL(fragment, location.href).href : "";
    if (fits) {
      const size = `${count(fragment.length)} of at most ${count(LONGEST_LINK)} characters`;
      this.words.textContent = `${opening}. It holds ${this.contents(work)}, in ${size}. Nothing is uploaded.`;
      return;
    }
    const what = tables[0]
      ? `The data in ${tables[0].name} do not fit in a link`
      : "This is too much for a link";
    const needs = fragment ? count(fragment.length) : "far more";
    this.words.textContent = `${what}: it needs ${needs} characters, and the limit is ${count(LONGEST_LINK)}. Save it as a file, and send that. It opens under My work.`;
  }

  private contents(work: Work) {
    const { checked } = this.asExercise;
    const parts = !checked && this.name.value.trim() ? ["your name"] : [];
    if (Object.values(work.exercises).some(({ task }) => task)) parts.push("the task");
    if (tablesIn(work).length) parts.push("the whole table");
    parts.push(...(this.bench.view?.contents?.(checked) ?? ["the code", "the settings"]));
    return new Intl.ListFormat("en-GB").format(parts);
  }

  private async copy() {
    this.link.select();
    const copied = () => this.show("The link is copied");
    await navigator.clipboard?.writeText(this.link.value).then(copied, () => {}); // or it is copied by hand
  }
}
