// The examples that a view lists, copies of them, and joining two lots of work without losing a draft.
import type { Example } from "../examples.ts";
import { type Exercise, idOf, same, type ViewName, type Work } from "./work.ts";

export interface Entry extends Example {
  exercise?: Exercise;
  /** In Build, the id of the exercise whose stage this is. The lesson's own stages have none. */
  family?: string;
}

export class Catalogue {
  constructor(private presets: (view: ViewName) => Example[]) {}

  /** The presets, and then the work's own exercises. In Build, each exercise has every stage. */
  entries(view: ViewName, { drafts, exercises }: Work): Entry[] {
    const presets = this.presets(view);
    const entries: Entry[] = [...presets];
    const add = (key: string, entry: Omit<Entry, "id">) => {
      const id = key.slice(view.length + 1);
      if (key === `${view}/${id}` && !entries.some((entry) => entry.id === id))
        entries.push({ ...entry, id });
    };
    const titles: string[] = [];
    for (const [key, set] of Object.entries(exercises)) {
      const [itsView, id, stage] = key.split("/");
      if (itsView !== view || stage) continue;
      titles.push(set.title);
      const nth = titles.filter((title) => title === set.title).length;
      const title = nth > 1 ? `${set.title} (${nth})` : set.title;
      const family = view === "build" ? id : undefined;
      const addPart = (key: string, exercise: Exercise) => {
        const preset = presets.find(({ id }) => id === exercise.preset);
        add(key, { note: "", ...preset, title, draft: exercise.start, exercise, family });
      };
      addPart(key, set);
      for (const { id: preset, draft: start } of family ? presets.slice(1) : []) {
        const part = `${key}/${preset}`;
        if (preset !== set.preset) addPart(part, exercises[part] ?? { ...set, preset, start });
      }
    }
    // A draft stays within reach even if this version of the site lacks its example.
    for (const [key, draft] of Object.entries(drafts)) add(key, { title: key, note: "", draft });
    return entries;
  }

  /** What travels with this example: in Build all of its stages, and elsewhere itself alone. */
  family(view: ViewName, work: Work, id = work.open[view]): Entry[] {
    const entries = this.entries(view, work);
    const entry = entries.find((entry) => entry.id === id);
    return entries.filter((other) => (view === "build" ? other.family === entry?.family : other === entry));
  }

  /** An example's family as a new exercise that starts from the present drafts. Its id follows them,
   * so no two answers ever replace each other. */
  copy(view: ViewName, work: Work, id: string, remark: string) {
    const parts = this.family(view, work, id).flatMap((entry) => {
      const key = `${view}/${entry.id}`;
      const start = work.drafts[key] ?? entry.draft;
      if (entry.id !== id && !work.exercises[key] && same(start, entry.draft)) return [];
      const plain = entry.exercise?.title ?? (view === "build" ? "Engine" : entry.title);
      const title = remark && !plain.endsWith(`(${remark})`) ? `${plain} (${remark})` : plain;
      return { isOpen: entry.id === id, exercise: { preset: entry.id, ...entry.exercise, title, start } };
    });
    const first = idOf(...parts.map(({ exercise }) => exercise));
    const copy = { open: first, title: "", exercises: {} as Work["exercises"] };
    parts.forEach(({ isOpen, exercise }, k) => {
      const id = k ? `${first}/${exercise.preset}` : first;
      copy.exercises[`${view}/${id}`] = exercise;
      if (isOpen) Object.assign(copy, { open: id, title: exercise.title });
    });
    return copy;
  }

  /** Adds `other` to `work`. Where both have a draft, the other's is listed as "Title (remark)". */
  join(work: Work, other: Work, remark: string) {
    const joined: Work = {
      ...work,
      open: { ...other.open, ...work.open },
      drafts: { ...other.drafts, ...work.drafts },
      exercises: { ...other.exercises, ...work.exercises },
    };
    const copies = new Set<string>();
    for (const [key, draft] of Object.entries(other.drafts)) {
      const view = key.split("/")[0] as ViewName;
      const entry = this.entries(view, other).find(({ id }) => key === `${view}/${id}`);
      if (!entry || same(draft, joined.drafts[key]) || same(draft, entry.draft)) continue;
      const { exercises, title } = this.copy(view, other, entry.id, remark);
      Object.assign(joined.exercises, exercises);
      copies.add(title);
    }
    return { joined, copies: [...copies] };
  }
}
