function readNumber(typed) {
  const [top, bottom = 1, ...extra] = typed.split("/").map((part) => (part.trim() ? Number(part) : NaN));
  return extra.length || Number.isNaN(top / bottom) ? null : top / bottom;
}

// 4×3, 4x3, 4 by 3 and (4, 3) are all one shape.
function readShape(typed) {
  return typed.match(/\d+/g)?.map(Number).join("×") ?? null;
}

function writeLines(lines, numbers = lines.map(([, , k]) => k)) {
  return lines.flatMap(([, kind], k) => (k in numbers ? `${kind} ${numbers[k]}` : [])).join(", ");
}

// "1 2", "row 1, column 2" and "col 2 of W1, row 1" are all one answer.
function readLines(typed, lines) {
  const parts = [...typed.matchAll(/(?:\b(r|c)(?:ow|ol|olumn)?\s*|\b)(\d+)/gi)];
  const words = parts.map(([, letter, k], n) => `${{ r: "row", c: "column" }[letter?.toLowerCase()] ?? lines[n]?.[1]} ${Number(k)}`);
  if (words.length !== lines.length) return null;
  return (words[0].startsWith(lines[0][1]) ? words : words.reverse()).join(", ");
}

// What a question asks for: a number, a shape, or rows and columns.
function kindOf([, answer]) {
  return { number: "number", string: "shape", object: "lines" }[typeof answer];
}

// For each kind: how to read an answer, how to write the right one, and what to type.
const KINDS = {
  number: { read: readNumber, write: (x) => Number(x.toPrecision(4)), hint: () => "a number, such as -0.5 or 1/3" },
  shape: { read: readShape, write: (shape) => shape, hint: () => "a shape, such as 5×2" },
  lines: { read: readLines, write: writeLines, hint: (lines) => `the number of the ${lines.map(([, kind]) => kind).join(" and of the ")}` },
};

// The questions of one frame. No <form>: the frames of VS Code and Jupyter forbid submitting one.
class Quiz {
  constructor(root, onSettled, onVerdict) {
    this.$ = (selector) => root.querySelector(selector);
    Object.assign(this, { onSettled, onVerdict, open: [], drafts: new Map() });
    // The second click of a double click would land on the next question.
    const once = (action) => (event) => (event.detail > 1 ? this.focus() : action());
    this.$(".check").addEventListener("click", once(() => this.check()));
    this.$(".reveal").addEventListener("click", once(() => this.settle("The answer:")));
    this.$(".answer").addEventListener("keydown", (event) => event.key === "Enter" && !event.repeat && this.check(event));
    this.$(".answer").addEventListener("input", (event) => this.drafts.set(this.key, event.target.value));
  }

  get on() {
    return this.$(".quiz input").checked;
  }

  get asking() {
    return this.open.length > 0;
  }

  get key() {
    return `${this.at} ${this.open[0]?.[0]}`;
  }

  pose(at, questions) {
    Object.assign(this, { at, open: this.on ? [...questions] : [] });
    this.say("");
  }

  show() {
    this.$(".question").hidden = !this.asking;
    if (!this.asking) return;
    this.$(".prompt").textContent = this.open[0][0];
    this.$(".answer").size = kindOf(this.open[0]) === "lines" ? 14 : 8;
    this.$(".answer").value = this.drafts.get(this.key) ?? "";
  }

  // Type the rows and columns that were clicked.
  fill(numbers) {
    this.drafts.set(this.key, writeLines(this.open[0][1], numbers));
    this.show();
  }

  say(text) {
    this.$(".feedback").textContent = text;
  }

  check(event) {
    event?.preventDefault(); // or Enter would go on to press the button that gets the focus
    const typed = this.$(".answer").value.replaceAll("−", "-").replaceAll(",", ".").trim();
    const [, answer, low, high] = this.open[0];
    const { read, write, hint } = KINDS[kindOf(this.open[0])];
    const [given, isNumber] = [read(typed, answer), typeof answer === "number"];
    if (given === null) this.say(`Type ${hint(answer)}, or press Reveal.`);
    else if (isNumber ? low <= given && given <= high : given === write(answer)) return this.settle("✓ Right:");
    else this.say(`✗ Not ${isNumber ? typed : given}. Try again, or press Reveal.`);
    this.focus();
    this.onVerdict();
  }

  focus() {
    this.$(this.asking ? ".answer" : ".next").focus({ preventScroll: true });
  }

  settle(verdict) {
    this.drafts.delete(this.key);
    const question = this.open.shift();
    this.say(`${verdict} ${KINDS[kindOf(question)].write(question[1])}`);
    this.onSettled();
    this.focus();
    this.onVerdict();
  }
}
