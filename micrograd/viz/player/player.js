// The player. Python has worked out every frame (see steps/timeline.py); this only shows them.
const PLAY_DELAY = 1400; // milliseconds
const CRAMPED = 420; // pixels of width, as in a notebook on a phone
const EMPTY_FRAME = {
  box: null, node: null, changes: [], inputs: [], table: [], questions: [], secret: [], alert: "", overlay: "", gathered: "",
};

class MicrogradPlayer {
  // With `fill` it takes the host's height, and otherwise what it needs of the window's.
  // With `keys` it answers the arrow keys of the whole page. The host gets a "step" event at each step.
  constructor(host, data, { fill = false, keys = false } = {}) {
    Object.assign(this, { host, fill, at: 0, timer: null, chosen: null, ended: new AbortController() });
    this.root = host.shadowRoot ?? host.attachShadow({ mode: "open" }); // it hides the still image
    this.root.innerHTML = MARKUP;
    host.toggleAttribute("data-fill", fill);
    this.camera = new Camera(this.$(".stage"), () => this.labelFit());
    this.panel = new Panel(this.$(".panel"));
    this.board = new BoardView(this.$(".board"), (numbers) => this.quiz.fill(numbers));
    this.quiz = new Quiz(this.root, () => this.show(), () => this.showVerdict());
    this.listen();
    this.update(data);
    watchSurroundings(host, this.ended.signal, {
      onResize: () => this.arrange(),
      onTheme: () => this.matchTheme(),
      onPageKey: (event) => keys && this.key(event),
    });
  }

  // Show other data. If only its numbers differ, the step, zoom and pan stay.
  update(data) {
    const same = data.structure === this.data?.structure;
    this.data = data;
    this.frames = data.frames.map((frame) => ({ ...EMPTY_FRAME, ...frame }));
    for (const frame of this.frames) frame.questions = questionsOf(frame);
    this.graph = new GraphView(this.$(".stage"), this.camera, data.svg, this.frames);
    this.$(".banner").textContent = data.title;
    this.$(".jump").textContent = data.skipTo[0];
    this.$(".slider").max = this.frames.length - 1;
    this.$(".quiz").hidden = !this.frames.some((frame) => frame.questions.length);
    this.$(".moved").hidden = !this.frames.some((frame) => frame.phase === "update");
    this.$(".player").classList.toggle("slopes", this.graph.svg.matches(".slopes"));
    this.$(".player").classList.toggle("boards", this.frames.some((frame) => frame.board));
    this.matchTheme();
    if (same) {
      const { open } = this.quiz;
      if (open.length) this.quiz.open = this.frames[this.at].questions.slice(-open.length);
      return this.show({ still: true });
    }
    this.chosen = null;
    this.camera.steered = false;
    this.pause();
    this.go(data.start);
    this.arrange();
  }

  destroy() {
    this.pause();
    this.ended.abort();
    this.root.replaceChildren();
  }

  $(selector) {
    return this.root.querySelector(selector);
  }

  listen() {
    const on = (selector, type, action) => this.$(selector).addEventListener(type, action);
    const once = (action) => (event) => (event.detail > 1 && this.quiz.on ? this.quiz.focus() : action());
    on(".jump", "click", () => (this.seek(this.data.skipTo[1], true), this.quiz.focus()));
    on(".previous", "click", () => this.seek(this.at - 1));
    on(".next", "click", once(() => (this.pause(), this.advance())));
    on(".play", "click", once(() => (this.timer ? this.pause() : this.play())));
    on(".slider", "input", (event) => this.seek(Number(event.target.value), true));
    on(".quiz", "change", () => (this.seek(this.at - this.quiz.asking), this.arrange()));
    on(".in", "click", () => this.camera.zoom(1.3));
    on(".out", "click", () => this.camera.zoom(1 / 1.3));
    on(".fit", "click", () => this.fit());
    on(".stage", "click", (event) => this.camera.dragged || this.choose(event.target.closest(".box")));
    on(".close", "click", () => this.choose(null));
    on(".player", "keydown", (event) => this.key(event));
    on(".player", "click", (event) => event.target.matches("button, .box *") && this.comeIntoView());
    // JupyterLab moves the focus to the cell on mousedown, and would then keep the keys.
    on(".player", "mousedown", (event) => event.stopPropagation());
  }

  matchTheme() {
    for (const part of this.root.querySelectorAll(".player, svg")) part.classList.toggle("dark", isDark(this.host));
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    event.stopPropagation();
    if (event.target.matches(".answer")) return;
    if (this.board.key(event)) return event.preventDefault();
    const [back, on] = [() => this.seek(this.at - 1), () => (this.pause(), this.advance())];
    const actions = {
      ArrowLeft: back,
      ArrowRight: on,
      PageUp: back, // what a presenter's remote sends
      PageDown: on,
      Home: () => this.seek(0),
      End: () => this.seek(this.frames.length - 1),
      Escape: () => this.choose(null),
    };
    if (event.target.matches(".box")) actions.Enter = actions[" "] = () => this.choose(event.target);
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
    this.comeIntoView();
  }

  // Moving

  seek(at, ask = false) {
    this.pause();
    this.go(at, ask);
  }

  go(at, ask = false) {
    this.at = Math.max(0, Math.min(this.frames.length - 1, at));
    this.quiz.pose(this.at, ask ? this.frames[this.at].questions : []);
    this.show();
    this.host.dispatchEvent(new CustomEvent("step", { detail: { at: this.at, frame: this.frames[this.at] } }));
  }

  advance() {
    if (this.quiz.asking) this.quiz.check(); // never past a question, nor giving it away
    else if (this.at < this.frames.length - 1) this.go(this.at + 1, true);
    if (this.quiz.asking || this.at === this.frames.length - 1) this.pause();
    if (this.quiz.asking) this.quiz.focus();
  }

  play() {
    if (this.at === this.frames.length - 1) this.go(0);
    this.$(".play").textContent = "Pause";
    this.timer = setInterval(() => this.advance(), PLAY_DELAY);
    this.advance();
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    this.$(".play").textContent = "Play";
  }

  // Fitting the screen

  // In a notebook, the reader may have scrolled only as far as the buttons.
  comeIntoView() {
    if (!this.fill) this.host.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  // The quiz's verdict is the last thing in the player, and so the first to fall off the screen.
  showVerdict() {
    this.comeIntoView();
    this.$(".feedback").scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  arrange() {
    if (!this.host.clientWidth) return; // not on screen yet
    const { whole, scales } = this.camera;
    this.$(".player").classList.toggle("cramped", !this.fill && this.host.clientWidth < CRAMPED);
    const scale = Math.min(scales.most, this.host.clientWidth / whole.width);
    this.$(".player").style.setProperty("--room", `${roomFor(this.host)}px`);
    const height = Math.ceil(whole.height * (scale < scales.least ? scales.comfortable : scale));
    this.$(".player").style.setProperty("--graph", `${height}px`);
    this.$(".player").style.setProperty("--legible", `${Math.ceil(whole.height * scales.least) + 1}px`);
    this.panel.reserve(this.frames, this.quiz.on);
    this.show();
  }

  // The whole graph. If that is too small to read, the button then leads back to the active box.
  fit() {
    this.camera.steered = !this.camera.steered && !this.camera.wholeIsLegible;
    if (this.camera.steered) this.camera.fit();
    this.show();
  }

  labelFit() {
    this.$(".fit").textContent = this.camera.steered && !this.camera.wholeIsLegible ? "Follow" : "Fit";
  }

  // Showing

  show({ still = false } = {}) {
    const [frame, { asking }, last] = [this.frames[this.at], this.quiz, this.frames.length - 1];
    const typing = this.$(".question:focus-within");
    this.$(".player").dataset.phase = frame.phase;
    this.$(".player").classList.toggle("asking", asking);
    this.$(".slider").value = this.at;
    this.$(".slider").setAttribute("aria-valuetext", frame.heading);
    this.$(".counter").textContent = `${this.at} / ${last}`;
    this.$(".previous").setAttribute("aria-disabled", this.at === 0);
    this.$(".next").setAttribute("aria-disabled", this.at === last);
    this.panel.show(frame, asking);
    this.quiz.show();
    this.graph.show(this.at, asking);
    this.board.show(frame, this.quiz.open[0]);
    if (typing) this.quiz.focus();
    if (this.$(".stage").clientWidth && this.$(".stage").clientHeight) { // or the camera would divide by 0
      const area = this.graph.areaOf(this.at);
      if (!still) this.camera.show(area);
    }
    this.labelFit();
    this.explain();
  }

  choose(box) {
    const b = box ? Number(box.dataset.box) : null;
    this.chosen = b === this.chosen ? null : b;
    this.explain();
  }

  // The chosen box's gradient as a sum, in the corner that is farthest from the box.
  explain() {
    const [box, card] = [this.graph.boxes[this.chosen], this.$(".card")];
    this.$(".chosen")?.classList.remove("chosen");
    let lines = box ? this.data.explanations[this.chosen] : [];
    card.hidden = !lines.length;
    if (card.hidden) return;
    box.classList.add("chosen");
    const unfinished = box.querySelector('.grad[data-state="blank"], .grad[data-state="partial"]');
    if (this.quiz.asking || (this.quiz.on && unfinished)) lines = lines.slice(0, 1); // no spoilers
    const text = lines.join("\n");
    if (this.$(".explanation").textContent !== text) this.$(".explanation").textContent = text;
    const [place, stage] = [box.getBoundingClientRect(), this.$(".stage").getBoundingClientRect()];
    card.classList.toggle("left", place.left + place.right > stage.left + stage.right);
    card.classList.toggle("top", place.top + place.bottom > stage.top + stage.bottom);
  }
}
