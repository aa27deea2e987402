// Opening, dropping or pasting a table, and the preview in which its columns are chosen.
import type { Bench } from "../page/bench.ts";
import { byId, make } from "../page/dom.ts";
import type { TableFile } from "../page/work.ts";
import { Preview } from "./replies.ts";
import type { Reading } from "./settings.ts";

const MOST_MEGABYTES = 25;
const LIMITS = `Up to ${MOST_MEGABYTES} MB. Nothing is uploaded.`;
const KINDS = { "": "Choose …", number: "Numbers", category: "Categories", verbatim: "Categories, NA too" };
const control = (name: string) => byId<HTMLInputElement>(`table-${name}`);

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
  /** What the reader has chosen, and the same with Python's suggestions for the rest. */
  private choices: Reading = {};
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
    const watch = (name: keyof Reading, value: (text: string) => unknown, afresh = false) => {
      control(name).onchange = () => {
        const { start, decimal, delimiter } = this.choices;
        if (afresh) this.choices = { start, decimal, delimiter }; // the columns may be others now
        this.choose({ [name]: value(control(name).value) });
      };
    };
    watch("target", Number);
    watch("header", () => control("header").checked);
    watch("skip", (text) => text.match(/\d{1,9}/g)?.map(Number) ?? []);
    watch("decimal", (mark) => mark || undefined);
    watch("start", Number, true);
    watch("delimiter", String, true);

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

  private async show(table: TableFile | undefined, choices: Reading = {}) {
    [this.table, this.choices] = [table, choices];
    this.onOpen();
    byId("table-title").textContent = table ? `Your table: ${table.name}` : "Your table";
    byId("table-summary").textContent = table ? "Reading …" : LIMITS;
    for (const name of ["question", "layout", "columns"]) control(name).hidden = true;
    this.showProblem("");
    if (!this.dialog.open) this.dialog.showModal();
    await this.choose({});
    if (!control("cells").value) control("target").focus();
  }

  private showProblem(problem: string) {
    byId("table-problem").textContent = problem;
    byId("table-problem").hidden = !problem;
  }

  private async choose(changes: Reading) {
    const [{ table }, choices] = [this, { ...this.choices, ...changes }];
    this.choices = choices;
    byId<HTMLButtonElement>("use-table").disabled = true;
    if (!table) return;
    const request = { text: table.text, reading: choices };
    const preview = await this.bench.ask("table_view.preview", request, Preview, { follows: true });
    if (choices !== this.choices) return;
    if (!preview) return this.showProblem("Python is not running. Close this, and press Run.");
    const { columns, reading, top } = preview;
    [this.rows, this.reading] = [preview.rows, reading];
    byId("table-summary").textContent = preview.summary;
    control("question").hidden = control("columns").hidden = !columns.length;
    control("layout").hidden = false;
    control("target").replaceChildren(...columns.map(({ name }, k) => new Option(name, `${k}`)));
    control("start").replaceChildren(...top.map(([line, text]) => new Option(`${line}: ${text}`, `${line}`)));
    for (const name of ["target", "start", "skip", "delimiter", "decimal"] as const) {
      control(name).value = [reading[name] ?? []].flat().join(", ");
    }
    control("header").checked = reading.header ?? true;
    byId<HTMLButtonElement>("use-table").disabled = Boolean(preview.problem);
    this.showProblem(preview.problem);
    const focused = document.activeElement?.id;
    byId("table-rows").replaceChildren(...columns.map((column, k) => this.row(column, k)));
    if (focused) document.getElementById(focused)?.focus();
  }

  private row({ name, role, kind, found, cells }: Preview["columns"][number], k: number) {
    const feature = make("input", {
      id: `feature-${k}`,
      type: "checkbox",
      ariaLabel: `Feature: ${name}`,
      checked: role === "feature",
    });
    feature.onchange = () => {
      const others = (this.choices.features ?? this.reading.features ?? []).filter((other) => other !== k);
      this.choose({ features: feature.checked ? [...others, k] : others });
    };
    const options = Object.entries(KINDS).filter(([value]) => value || !kind);
    const kinds = make(
      "select",
      { id: `kind-${k}`, ariaLabel: `Read ${name} as` },
      ...options.map(([value, label]) => make("option", { value, selected: value === kind }, label)),
    );
    kinds.onchange = () => this.choose({ kinds: { ...this.choices.kinds, [k]: kinds.value } } as Reading);
    const contents = [role === "target" ? "Target" : feature, kinds, found, cells.join(" · ")];
    return make(
      "tr",
      { className: !kind && role !== "unused" ? "unread" : role },
      make("th", { scope: "row" }, name),
      ...contents.map((content) => make("td", {}, content)),
    );
  }
}
