// Opening, dropping or pasting a table, and the preview in which its columns are chosen.
import type { Bench } from "../page/bench.ts";
import { byId, make } from "../page/dom.ts";
import type { TableFile } from "../page/work.ts";
import { Preview } from "./replies.ts";
import type { Reading } from "./settings.ts";

const MOST_MEGABYTES = 25;
const LIMITS = `Up to 20,000 rows, 50 columns and ${MOST_MEGABYTES} MB. Nothing is uploaded.`;
const KINDS = { "": "Choose …", number: "Numbers", category: "Categories" };

/** Unlike file.text(), this follows a byte-order mark, as in Excel's "Unicode text". */
const textOf = (file: File) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = reject;
    reader.readAsText(file);
  });

export class TableDialog {
  private dialog = byId<HTMLDialogElement>("table-dialog");
  private table?: TableFile;
  private reading: Reading = {};
  private rows = 0;

  constructor(
    private bench: Bench,
    isActive: () => boolean,
    private onOpen: () => void,
    use: (table: TableFile, reading: Reading, rows: number) => void,
  ) {
    const [chooser, cells] = [byId<HTMLInputElement>("table-file"), byId<HTMLTextAreaElement>("table-cells")];
    byId("your-table").onclick = () => this.show(bench.draft.table, bench.draft.reading);
    byId("use-table").addEventListener("click", () => this.table && use(this.table, this.reading, this.rows));
    byId("choose-table").onclick = () => chooser.click();
    chooser.onchange = () => {
      this.take(chooser.files?.[0]);
      chooser.value = ""; // so that the same file can be opened again, once it is mended
    };
    cells.oninput = () => this.take(cells.value);
    const [header, decimal] = [
      byId<HTMLInputElement>("table-header"),
      byId<HTMLSelectElement>("table-decimal"),
    ];
    header.onchange = () => this.choose({ header: header.checked });
    decimal.onchange = () => this.choose({ decimal: (decimal.value || undefined) as Reading["decimal"] });

    // These listen before the editor does, which would take a dropped file for code.
    const hasFile = (event: DragEvent) => isActive() && event.dataTransfer?.types.includes("Files");
    addEventListener("dragover", (event) => hasFile(event) && event.preventDefault());
    const drop = (event: DragEvent) => {
      const file = event.dataTransfer?.files[0];
      if (!hasFile(event) || file?.name.endsWith(".py")) return;
      event.preventDefault();
      event.stopPropagation();
      this.take(file);
    };
    addEventListener("drop", drop, true);
    addEventListener("paste", (event) => {
      const elsewhere = (event.target as Element).closest?.("#editor, dialog:not(#table-dialog)");
      if (!isActive() || elsewhere) return;
      event.preventDefault();
      cells.value = "";
      this.take(event.clipboardData?.getData("text") || event.clipboardData?.files[0]);
    });
  }

  private async take(source: File | string | undefined) {
    if (!source) return;
    const refuse = (problem: string) => {
      this.show(undefined);
      this.showProblem(problem);
    };
    const size = typeof source === "string" ? source.length : source.size;
    if (size > MOST_MEGABYTES * 1e6)
      return refuse(`This is ${Math.ceil(size / 1e6)} MB, which is too large.`);
    if (typeof source === "string") return this.show({ name: "Pasted cells", text: source });
    const text = await textOf(source).catch(() => undefined);
    if (text === undefined) refuse(`${source.name} could not be read.`);
    else this.show({ name: source.name, text });
  }

  private show(table: TableFile | undefined, reading: Reading = {}) {
    [this.table, this.reading] = [table, reading];
    this.onOpen();
    byId("table-title").textContent = table ? `Your table: ${table.name}` : "Your table";
    byId("table-summary").textContent = table ? "Reading …" : LIMITS;
    byId("table-preview").hidden = true;
    this.showProblem("");
    if (!this.dialog.open) this.dialog.showModal();
    this.choose({});
  }

  private showProblem(problem: string) {
    byId("table-problem").textContent = problem;
    byId("table-problem").hidden = !problem;
  }

  private async choose(changes: Reading) {
    const [{ table }, reading] = [this, { ...this.reading, ...changes }];
    this.reading = reading;
    byId<HTMLButtonElement>("use-table").disabled = true;
    if (!table) return;
    const request = { text: table.text, reading };
    const preview = await this.bench.ask("table_view.preview", request, Preview, { follows: true });
    if (reading !== this.reading) return;
    if (!preview) return this.showProblem("Python is not running. Close this, and press Run.");
    this.rows = preview.rows;
    byId("table-summary").textContent = preview.summary || LIMITS;
    byId("table-preview").hidden = !preview.columns.length;
    byId<HTMLInputElement>("table-header").checked = preview.header;
    byId<HTMLSelectElement>("table-decimal").value = reading.decimal ?? "";
    byId<HTMLButtonElement>("use-table").disabled = Boolean(preview.problem);
    this.showProblem(preview.problem);
    const focused = document.activeElement?.id;
    byId("table-rows").replaceChildren(...preview.columns.map((column, k) => this.row(column, k)));
    if (focused) document.getElementById(focused)?.focus();
  }

  private row({ name, role, kind, found, cells }: Preview["columns"][number], k: number) {
    const ticked = () =>
      [...this.dialog.querySelectorAll<HTMLInputElement>("[name=feature]:checked")].map((box) => +box.value);
    const feature = make("input", {
      id: `feature-${k}`,
      type: "checkbox",
      name: "feature",
      value: `${k}`,
      ariaLabel: `Feature: ${name}`,
      checked: role === "feature",
      disabled: role === "target",
      onchange: () => this.choose({ features: ticked() }),
    });
    const target = make("input", {
      id: `target-${k}`,
      type: "radio",
      name: "target",
      ariaLabel: `Target: ${name}`,
      checked: role === "target",
      onchange: () => this.choose({ target: k }),
    });
    const options = Object.entries(KINDS).filter(([value]) => value || !kind);
    const kinds = make(
      "select",
      { id: `kind-${k}`, ariaLabel: `Read ${name} as` },
      ...options.map(([value, label]) => make("option", { value, selected: value === kind }, label)),
    );
    kinds.onchange = () =>
      this.choose({ kinds: { ...this.reading.kinds, [k]: kinds.value as "number" | "category" } });
    const contents = [feature, target, kinds, found, cells.join(" · ")];
    return make(
      "tr",
      { className: !kind && role !== "unused" ? "unread" : role },
      make("th", { scope: "row" }, name),
      ...contents.map((content) => make("td", {}, content)),
    );
  }
}
