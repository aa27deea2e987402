function readNumber(typed) {
  const [top, bottom = 1, ...extra] = typed.split("/").map((part) => (part.trim() ? Number(part) : NaN));
  return extra.length || Number.isNaN(top / bottom) ? null : top / bottom;
}

// 4×3, 4x3, 4 by 3 and (4, 3) are all one shape.
function readShape(typed) {
  return typed.match(/\d+/g)?.map(Number).join("×") ?? null;
}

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
    this.$(".answer").value = this.drafts.get(this.key) ?? "";
  }

  say(text) {
    this.$(".feedback").textContent = text;
  }

  check(event) {
    event?.preventDefault(); // or Enter would go on to press the button that gets the focus
    const typed = this.$(".answer").value.replaceAll("−", "-").replaceAll(",", ".").trim();
    const [, answer, low, high] = this.open[0];
    const isShape = typeof answer === "string";
    const given = isShape ? readShape(typed) : readNumber(typed);
    if (given === null) this.say(`Type ${isShape ? "a shape, such as 5×2" : "a number, such as -0.5 or 1/3"}, or press Reveal.`);
    else if (isShape ? given === answer : low <= given && given <= high) return this.settle("✓ Right:");
    else this.say(`✗ Not ${isShape ? given : typed}. Try again, or press Reveal.`);
    this.focus();
    this.onVerdict();
  }

  focus() {
    this.$(this.asking ? ".answer" : ".next").focus({ preventScroll: true });
  }

  settle(verdict) {
    this.drafts.delete(this.key);
    const [, answer] = this.open.shift();
    this.say(`${verdict} ${typeof answer === "string" ? answer : Number(answer.toPrecision(4))}`);
    this.onSettled();
    this.focus();
    this.onVerdict();
  }
}
