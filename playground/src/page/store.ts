// Keeping work in the browser. Work from a link or a file is kept apart from your own, under its
// address: for as long as the tab while it is only read, and for good once it is edited.
import { notify } from "./dom.ts";
import { shelve, sweep, unshelve } from "./shelf.ts";
import { type Draft, emptyWork, fromFragment, gatherStages, LINK_PREFIX, VIEWS, type Work } from "./work.ts";

const KEY = "micrograd-playground";
export const FILE_PREFIX = "#file=";
const NOT_SAVING = "This browser is not saving your work. To keep it, save a file under My work.";

/** Where an edited file is kept as it came. A link needs no such place, since it is its own address. */
const asSent = (address: string) => `-sent${address}`;

async function unpack(address: string, text: string) {
  const work = await unshelve(text);
  return address.startsWith(LINK_PREFIX) ? gatherStages(work) : work;
}

export class Store {
  work = emptyWork();
  /** Of the link or file that is open. Your own work has none. */
  address = "";
  /** What the link or the file itself holds. */
  sent?: Work;
  edited = false;
  onSave = () => {};
  onOtherTab = (_before: Work["drafts"]) => {};
  /** The keys of the edits that are not saved yet. */
  private changed = new Set<string>();
  private saving = Promise.resolve();
  private refused = false;
  /** The stored text that this tab last wrote or took in. */
  private known = "";
  /** What is stored could be neither read nor set aside, so nothing may be written over it. */
  private locked = false;

  /** There are edits that closing the tab would lose. */
  get unsaved() {
    return this.changed.size > 0;
  }

  async open(fragment: string) {
    if (fragment.startsWith(LINK_PREFIX)) {
      try {
        [this.work, this.sent, this.address] = [fromFragment(fragment), fromFragment(fragment), fragment];
      } catch (error) {
        notify(`This link ${(error as Error).message}, so it was not opened.`);
      }
    } else if (fragment.startsWith(FILE_PREFIX)) {
      if (await this.read(fragment)) this.address = fragment;
      else notify("This address is of a file that is no longer open. Open the file under My work.");
    }
    this.work = (await this.read(this.address)) ?? this.work;
    this.edited = this.addresses().includes(this.address);
    if (this.address.startsWith(FILE_PREFIX))
      this.sent = this.edited ? await this.read(asSent(this.address)) : structuredClone(this.work);
    this.work.view = VIEWS.find((view) => fragment === `#${view}`) ?? this.work.view;
    sweep().catch(() => {}); // there is no storage to sweep
    // A tab that the browser had put to sleep has missed its storage events.
    for (const event of ["storage", "visibilitychange"]) addEventListener(event, () => this.catchUp());
  }

  /** Go on with other work, which is your own if it has no address. */
  switchTo(address: string, work: Work) {
    const sent = address ? structuredClone(work) : undefined;
    Object.assign(this, { address, work, sent, edited: false, known: "" });
    // A file is still there if the tab closes, while work that is kept as your own is new.
    this.changed = new Set(address ? [] : Object.keys({ ...work.drafts, ...work.exercises }));
  }

  /** Of your own work, and of each link or file that has been edited. */
  addresses(): string[] {
    try {
      const keys = Object.keys(localStorage).filter((key) => key === KEY || key.startsWith(`${KEY}#`));
      return keys.map((key) => key.slice(KEY.length)).sort();
    } catch {
      return [];
    }
  }

  async read(address: string): Promise<Work | undefined> {
    const key = KEY + address;
    try {
      const storage = key in localStorage ? localStorage : sessionStorage;
      const text = storage.getItem(key);
      if (text === null) return;
      return await unpack(address, text).catch((error) => {
        const spare = `unread-${Date.now()}-${KEY}`;
        localStorage.setItem(spare, text);
        storage.removeItem(key);
        notify(`Your saved work ${error.message}. The browser's storage keeps it as ${spare}.`);
        return undefined;
      });
    } catch {
      this.locked = true;
    }
  }

  forget(address: string) {
    for (const storage of [localStorage, sessionStorage]) storage.removeItem(KEY + address);
    localStorage.removeItem(KEY + asSent(address));
  }

  /** An edit. With no draft, the example is back as it came. */
  put(key: string, draft: Draft | undefined) {
    if (draft) this.work.drafts[key] = draft;
    else delete this.work.drafts[key];
    this.edited = true;
    this.changed.add(key);
    this.save();
  }

  /** Saves take turns, so an older one never lands on a newer one. True if this one worked. */
  async save(): Promise<boolean> {
    const { address, work, sent } = this;
    const write = async () => {
      try {
        if (this.locked) throw new Error();
        await this.takeIn(address, work);
        const text = await shelve(work, localStorage.getItem(KEY + address) ?? "");
        const original = sent && address.startsWith(FILE_PREFIX) && (await shelve(sent, text));
        if (work !== this.work) return;
        (address && !this.edited ? sessionStorage : localStorage).setItem(KEY + address, text);
        if (original && this.edited) localStorage[KEY + asSent(address)] ??= original;
        this.known = text;
        this.changed.clear();
        this.refused = false;
      } catch {
        if (!this.refused) notify(NOT_SAVING);
        this.refused = true;
      }
      this.onSave();
    };
    this.saving = this.saving.then(write);
    await this.saving;
    return !this.refused;
  }

  /** Takes what another tab has saved, but for this tab's own changes. Our next save would undo it. */
  private async takeIn(address: string, work: Work) {
    const text = localStorage.getItem(KEY + address);
    if (!text || text === this.known) return;
    const theirs = await unpack(address, text);
    if (work !== this.work) return;
    const merge = <Item>(into: Record<string, Item>, ours: Record<string, Item>) => {
      for (const key of this.changed) {
        if (ours[key]) into[key] = ours[key];
        else delete into[key];
      }
      return into;
    };
    const before = work.drafts;
    work.drafts = merge(theirs.drafts, before);
    work.exercises = merge(theirs.exercises, work.exercises);
    [this.known, this.edited] = [text, true];
    this.onOtherTab(before);
  }

  catchUp() {
    const look = () => this.takeIn(this.address, this.work).catch(() => {}); // the next save reports it
    this.saving = this.saving.then(look);
    return this.saving;
  }
}
