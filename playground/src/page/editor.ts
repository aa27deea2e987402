// The code editor, with marks for the active step's line and for an error's.
import { indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { bracketMatching, HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorState, Prec, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { minimalSetup } from "codemirror";

type Mark = "step" | "error";

const setMark = StateEffect.define<{ kind: Mark; at: number | null }>();
const marks = StateField.define({
  create: () => Decoration.none,
  update(old, { changes, effects }) {
    let set = old.map(changes);
    for (const effect of effects) {
      if (!effect.is(setMark)) continue;
      const { kind, at } = effect.value;
      const add = at === null ? [] : [Decoration.line({ class: `${kind}-line`, kind }).range(at)];
      set = set.update({ filter: (_from, _to, { spec }) => spec.kind !== kind, add });
    }
    return set;
  },
  provide: (field) => EditorView.decorations.from(field),
});

/** The rest of a wrapped line hangs deeper than its start, so that Python's blocks still show. */
const hanging = EditorView.decorations.compute(["doc"], ({ doc }) => {
  const lines = Array.from({ length: doc.lines }, (_, k) => doc.line(k + 1));
  const hang = (text: string) => `--hang: ${Math.min(text.search(/[^ ]|$/), 16) + 2}ch`;
  return Decoration.set(
    lines.map(({ from, text }) => Decoration.line({ attributes: { style: hang(text) } }).range(from)),
  );
});

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null], color: "var(--keyword)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.number, color: "var(--orange)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.className],
    color: "var(--accent)",
  },
]);

export class Editor {
  private view: EditorView;
  private extensions;

  constructor(parent: HTMLElement, onEdit: (code: string) => void, onRun: () => void) {
    const run = () => {
      onRun();
      return true;
    };
    this.extensions = [
      Prec.high(keymap.of([{ key: "Mod-Enter", run }, { key: "Shift-Enter", run }, indentWithTab])),
      minimalSetup,
      lineNumbers(),
      bracketMatching(),
      python(),
      indentUnit.of("    "),
      syntaxHighlighting(colours),
      marks,
      EditorView.lineWrapping,
      hanging,
      EditorView.contentAttributes.of({ "aria-label": "Python code", "aria-describedby": "keys" }),
      EditorView.updateListener.of(({ docChanged }) => docChanged && onEdit(this.code)),
    ];
    this.view = new EditorView({ parent });
  }

  get code() {
    return this.view.state.doc.toString();
  }

  /** Another document, with an undo history of its own. */
  open(doc: string) {
    this.view.setState(EditorState.create({ doc, extensions: this.extensions }));
  }

  /** An edit like any other, which undo takes back. */
  replace(insert: string) {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
  }

  private start(line: number | null | undefined) {
    const { doc } = this.view.state;
    return line && line >= 1 && line <= doc.lines ? doc.line(Math.floor(line)).from : null;
  }

  mark(kind: Mark, line: number | null | undefined) {
    const at = this.start(line);
    this.view.dispatch({ effects: setMark.of({ kind, at }) });
    if (at === null || this.view.hasFocus) return;
    // Only the editor scrolls: on a phone, the page would jump away from the player.
    const [{ top, bottom }, box] = [this.view.lineBlockAt(at), this.view.scrollDOM];
    if (top < box.scrollTop || bottom > box.scrollTop + box.clientHeight)
      box.scrollTop = top - box.clientHeight / 2;
  }

  goTo(line: number) {
    this.view.dispatch({ selection: { anchor: this.start(line) ?? 0 }, scrollIntoView: true });
    this.view.focus();
  }
}
