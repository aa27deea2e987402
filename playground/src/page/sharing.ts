// The Share dialog: a link to the open work, or to an exercise made of it.
import type { Bench } from "./bench.ts";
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
  private link = byId<HTMLInputElement>("link");
  private words = byId("link-words");
  private asExercise = byId<HTMLInputElement>("as-exercise");
  private title = byId<HTMLInputElement>("exercise-title");
  private task = byId<HTMLTextAreaElement>("exercise-task");

  constructor(private bench: Bench) {
    byId("share").onclick = () => this.open();
    byId("copy").onclick = () => this.copy();
    byId("share-file").onclick = () => saveWork("micrograd-shared.json", this.work());
    this.asExercise.onchange = () => this.show();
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
    this.show();
    byId<HTMLDialogElement>("sharing").showModal();
    if (!this.link.hidden) this.copy();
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
    for (const other of [key, ...(this.bench.view?.belongsWith?.() ?? [])])
      if (drafts[other]) work.drafts[other] = toSend(drafts[other]);
    // A preset goes along whole, since a later version of the site may have changed it.
    if (entry.exercise) work.exercises[key] = entry.exercise;
    else work.drafts[key] = toSend(draft);
    return work;
  }

  private show() {
    const work = this.work();
    const tables = tablesIn(work);
    const fragment = tables.some(({ text }) => text.length > HOPELESS) ? undefined : toFragment(work);
    const fits = fragment !== undefined && fragment.length <= LONGEST_LINK;
    byId("wording").hidden = !this.asExercise.checked;
    this.link.hidden = byId("copy").hidden = !fits;
    this.link.value = fits ? new URL(fragment, location.href).href : "";
    if (fits) {
      const size = `${count(fragment.length)} of at most ${count(LONGEST_LINK)} characters`;
      this.words.textContent = `Copy this link. It holds ${this.contents(work)}, in ${size}. Nothing is uploaded.`;
      return;
    }
    const what = tables[0]
      ? `The data in ${tables[0].name} do not fit in a link`
      : "This is too much for a link";
    const needs = fragment ? count(fragment.length) : "far more";
    this.words.textContent = `${what}: it needs ${needs} characters, and the limit is ${count(LONGEST_LINK)}. Save it as a file, and send that. It opens under My work.`;
  }

  private contents(work: Work) {
    const parts = Object.keys(work.exercises).length ? ["the task"] : [];
    if (tablesIn(work).length) parts.push("the whole table");
    const stages = work.view === "build" && !this.asExercise.checked;
    parts.push(...(stages ? ["every stage that you have begun"] : ["the code", "the settings"]));
    return new Intl.ListFormat("en-GB").format(parts);
  }

  private async copy() {
    this.link.select();
    await navigator.clipboard?.writeText(this.link.value).then(
      () =>
        this.words.replaceChildren(
          `${this.words.textContent}`.replace("Copy this link", "The link is copied"),
        ),
      () => {}, // it is selected, ready to be copied by hand
    );
  }
}
