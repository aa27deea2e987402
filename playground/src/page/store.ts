// Keeping work across a reload. Work that came from a link stays in its tab, apart from your own.
import { notify } from "./dom.ts";
import { emptyWork, fromFragment, LINK_PREFIX, readWork, VIEWS } from "./work.ts";

const KEY = "micrograd-playground";

export class Store {
  work = emptyWork();
  fromLink = false;
  private key = KEY;

  constructor(fragment: string) {
    if (fragment.startsWith(LINK_PREFIX)) {
      try {
        this.work = fromFragment(fragment);
        this.fromLink = true;
        this.key = KEY + fragment;
      } catch (error) {
        notify(`This link ${(error as Error).message}, so it was not opened.`);
      }
    }
    this.withStorage((storage) => this.load(storage));
    this.work.view = VIEWS.find((view) => fragment === `#${view}`) ?? this.work.view;
  }

  private load(storage: Storage) {
    const text = storage.getItem(this.key);
    try {
      if (text !== null) this.work = readWork(() => text);
    } catch (error) {
      const spare = `${this.key}-unread-${Date.now()}`;
      storage.setItem(spare, `${text}`);
      storage.removeItem(this.key);
      notify(`Your saved work ${(error as Error).message}. The browser's storage keeps it as ${spare}.`);
    }
  }

  save() {
    this.withStorage((storage) => storage.setItem(this.key, JSON.stringify(this.work)));
  }

  /** Take in what another tab saves, or our next save would undo it. */
  onOtherTab(refresh: () => void) {
    addEventListener("storage", ({ key, newValue }) => {
      if (key !== this.key || !newValue) return;
      this.work.drafts = readWork(() => newValue).drafts;
      refresh();
    });
  }

  private withStorage(use: (storage: Storage) => void) {
    try {
      use(this.fromLink ? sessionStorage : localStorage);
    } catch {
      notify("This browser is not saving your work. Press Share for a link that keeps it.");
    }
  }
}
