// The "My work" dialog, and the banner over work that came from a link or a file.
import type { Bench } from "./bench.ts";
import { agreed, byId, download, make, notify } from "./dom.ts";
import type { Picker } from "./picker.ts";
import { FILE_PREFIX } from "./store.ts";
import { emptyWork, readWork, type Work } from "./work.ts";

const LARGEST_FILE = 100; // megabytes

export const saveWork = (name: string, work: Work) => download(name, JSON.stringify(work, null, 1));

const kindOf = (address: string) => (address.startsWith(FILE_PREFIX) ? "a file" : "a link");

export class MyWork {
  private dialog = byId<HTMLDialogElement>("keeping");
  private store;

  constructor(
    private bench: Bench,
    private picker: Picker,
  ) {
    this.store = bench.store;
    const chooser = byId<HTMLInputElement>("work-file");
    chooser.onchange = () => {
      const [file] = chooser.files ?? [];
      if (file) this.openFile(file);
      chooser.value = ""; // so that the same file can be chosen again
    };
    byId("my-work").onclick = () => {
      byId("save-engine").before(Object.assign(byId("signature"), { hidden: false })); // shared with Share
      this.dialog.showModal();
      this.listEdited();
    };
    byId("open-work").onclick = () => chooser.click();
    byId("save-work").onclick = () => this.saveAll();
    byId("revert").onclick = () => this.revert();
    byId("keep").onclick = () => this.keep();
    byId("framed").hidden = self === top;
    this.showBanner();
    this.mentionKeptExercise();
  }

  showBanner() {
    const { address, edited, sent } = this.store;
    byId("revert").hidden = !edited || !sent;
    byId("from-link").hidden = !address;
    const state = edited ? "has your edits" : "runs only once you press Run";
    byId("provenance").textContent =
      `This came from ${kindOf(address)}, and ${state}. It is apart from your own work.`;
  }

  private async mentionKeptExercise() {
    const { address, edited, work } = this.store;
    const own = address && !edited ? await this.store.read("") : undefined;
    if (Object.keys(work.exercises).some((key) => own?.exercises[key]))
      notify("You have kept this exercise before. Your version is in your own work.");
  }

  /** All that the browser holds but the work that is open. */
  private async others() {
    const found = [];
    for (const address of this.store.addresses()) {
      const work = address === this.store.address ? undefined : await this.store.read(address);
      if (work) found.push({ address, work });
    }
    return found;
  }

  private async listEdited() {
    const rows = (await this.others()).filter(({ address }) => address).map((other) => this.row(other));
    byId("edited-list").replaceChildren(...rows);
    byId("edited").hidden = !rows.length;
  }

  private row({ address, work }: { address: string; work: Work }) {
    const entries = this.picker.catalogue.entries(work.view, work);
    const title = entries.find(({ id }) => id === work.open[work.view])?.title ?? "Work";
    const onclick = async () => {
      if (!(await agreed(`Discard your edits to “${title}”?`, "Discard them"))) return;
      this.store.forget(address);
      this.listEdited();
    };
    const link = make("a", { href: address }, `${title}, from ${kindOf(address)}`);
    return make("li", {}, link, make("button", { onclick }, "Discard"));
  }

  private async saveAll() {
    let all = this.store.work;
    for (const { address, work } of await this.others())
      all = this.picker.catalogue.join(all, work, address ? `from ${kindOf(address)}` : "my own").joined;
    saveWork("micrograd-work.json", all);
  }

  private async openFile(file: File) {
    this.dialog.close();
    let work: Work;
    try {
      if (file.size > LARGEST_FILE * 1e6) throw new Error(`is larger than the limit of ${LARGEST_FILE} MB`);
      const text = await file.text();
      if (!/^\s*\{/.test(text) || !text.includes('"format"'))
        throw new Error("is not a file of work that the playground saved");
      work = readWork(() => JSON.parse(text));
    } catch (error) {
      return notify(`${file.name} ${(error as Error).message}, so it was not opened.`);
    }
    const question = "This browser has not saved your latest edits. Open the file, and lose them?";
    if (this.store.unsaved && !(await agreed(question, "Open it"))) return;
    byId("notice").hidden = true;
    this.store.switchTo(FILE_PREFIX + Date.now(), work);
    history.pushState(null, "", this.store.address);
    this.bench.beginVisit();
    this.picker.open();
  }

  private async revert() {
    const { address, sent } = this.store;
    const question = `Go back to what came from ${kindOf(address)}? This discards all your edits to it.`;
    if (!sent || !(await agreed(question, "Discard them"))) return;
    this.store.forget(address);
    this.store.switchTo(address, sent);
    this.picker.goTo();
  }

  private async keep() {
    const { store, bench } = this;
    const { address } = store;
    const own = (await store.read("")) ?? emptyWork();
    const { joined, copies } = this.picker.catalogue.join(store.work, own, "my earlier version");
    store.switchTo("", joined);
    history.replaceState(null, "", `#${joined.view}`);
    bench.allow();
    this.picker.goTo();
    if (!(await store.save())) return;
    store.forget(address);
    const kept = copies.length ? ` The list also has ${copies.map((title) => `“${title}”`).join(", ")}.` : "";
    notify(`This is now part of your own work.${kept}`);
  }
}
