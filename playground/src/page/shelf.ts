// Tables are too large for localStorage, and for writing again at each keystroke. So each goes into
// IndexedDB once, and saved work holds {name, shelved: id} in its place.
import { notify } from "./dom.ts";
import { readWork, type TableFile, type Work } from "./work.ts";

const GRACE = 24 * 3600 * 1000; // milliseconds for which a table stays though no saved work names it

/** By id. Reading saved work again gives the same objects. */
const shelved = new Map<string, TableFile>();
let database: Promise<IDBDatabase> | undefined;

async function transact<Result>(action: (tables: IDBObjectStore) => IDBRequest<Result>): Promise<Result> {
  database ??= new Promise((resolve, reject) => {
    const opening = indexedDB.open("micrograd-playground");
    opening.onupgradeneeded = () => opening.result.createObjectStore("tables");
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
  const transaction = (await database).transaction("tables", "readwrite");
  const request = action(transaction.objectStore("tables"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

const idFor = ({ name, text }: TableFile) =>
  [...shelved].find(([, table]) => table.name === name && table.text === text)?.[0];

const isNeeded = (id: string, saved: string[]) =>
  Date.now() - Number.parseInt(id, 10) < GRACE || saved.some((text) => text.includes(id));

export function tablesIn({ drafts, exercises }: Work): TableFile[] {
  const starts = Object.values(exercises).map(({ start }) => start);
  return [...Object.values(drafts), ...starts].flatMap(({ table }) => table ?? []);
}

/** The text to save in place of `previous`. Where IndexedDB refuses a table, the text holds it whole. */
export async function shelve(work: Work, previous: string): Promise<string> {
  for (const table of tablesIn(work)) {
    const id = idFor(table) ?? `${Date.now()}-${Math.random().toString(36).slice(2)}`;
    if (shelved.has(id) && isNeeded(id, [previous])) continue; // otherwise another tab may have swept it
    await transact((tables) => tables.put(table, id)).then(
      () => shelved.set(id, table),
      () => shelved.delete(id),
    );
  }
  return JSON.stringify(work, (key, value) => {
    const id = key === "table" && value && idFor(value);
    return id ? { name: value.name, shelved: id } : value;
  });
}

export async function unshelve(text: string): Promise<Work> {
  for (const [, id = ""] of text.matchAll(/"shelved":"([\w-]+)"/g)) {
    const table = shelved.get(id) ?? (await transact((tables) => tables.get(id)).catch(() => {}));
    if (table) shelved.set(id, table);
  }
  const revive = (key: string, value: { name?: string; shelved?: string } | null) => {
    if (key !== "table" || !value?.shelved) return value;
    if (!shelved.has(value.shelved)) notify(`The browser has lost the table ${value.name}. Open it again.`);
    return shelved.get(value.shelved);
  };
  const work = readWork(() => JSON.parse(text, revive));
  for (const draft of Object.values(work.drafts)) {
    if (draft.table) draft.table = shelved.get(idFor(draft.table) ?? "") ?? draft.table;
  }
  return work;
}

/** Removes the tables that no saved work names. */
export async function sweep() {
  const saved = [...Object.values(localStorage), ...Object.values(sessionStorage)];
  for (const id of (await transact((tables) => tables.getAllKeys())).map(String)) {
    if (!isNeeded(id, saved)) await transact((tables) => tables.delete(id));
  }
}
