// The examples that a view lists, and joining two lots of work without losing a draft.
import type { Example } from "../examples.ts";
import { type Draft, type Exercise, idOf, same, type ViewName, type Work } from "./work.ts";

export interface Entry extends Example {
  exercise?: Exercise;
}

export class Catalogue {
  constructor(private presets: (view: ViewName) => Example[]) {}

  /** The presets, and then the work's own exercises. */
  entries(view: ViewName, { drafts, exercises }: Work): Entry[] {
    const entries: Entry[] = [...this.presets(view)];
    const add = (key: string, entry: Omit<Entry, "id">) => {
      const id = key.slice(view.length + 1);
      if (key === `${view}/${id}` && !entries.some((entry) => entry.id === id))
        entries.push({ id, ...entry });
    };
    for (const [key, exercise] of Object.entries(exercises)) {
      const note = this.presets(view).find(({ id }) => id === exercise.preset)?.note ?? "";
      add(key, { title: exercise.title, note, draft: exercise.start, exercise });
    }
    // A draft stays within reach even if this version of the site lacks its example.
    for (const [key, draft] of Object.entries(drafts)) add(key, { title: key, note: "", draft });
    return entries;
  }

  /** Adds `other` to `work`. Where both have a draft, the other's is listed as "Title (remark)". */
  join(work: Work, other: Work, remark: string) {
    const joined: Work = {
      ...work,
      open: { ...other.open, ...work.open },
      drafts: { ...other.drafts, ...work.drafts },
      exercises: { ...other.exercises, ...work.exercises },
    };
    const copies: string[] = [];
    for (const [key, draft] of Object.entries(other.drafts)) {
      const copy = !same(draft, joined.drafts[key]) && this.copyOf(key, draft, other, remark);
      if (!copy) continue;
      joined.exercises[`${key.split("/")[0]}/${idOf(copy)}`] = copy;
      copies.push(copy.title);
    }
    return { joined, copies };
  }

  /** Nothing, if the draft is the example as it came. */
  private copyOf(key: string, draft: Draft, work: Work, remark: string): Exercise | undefined {
    const view = key.split("/")[0] as ViewName;
    const entry = this.entries(view, work).find(({ id }) => key === `${view}/${id}`);
    if (!entry || same(draft, entry.draft)) return;
    return { preset: entry.id, ...entry.exercise, title: `${entry.title} (${remark})`, start: draft };
  }
}
