// The player. Python has worked out every frame (see story.py); this only shows them.
(() => {
  const PLAY_DELAY = 1400; // milliseconds
  const READABLE = 0.7; // the scale at which to follow the active node of a large graph
  const TOLERANCE = 0.01; // for a quiz answer worked out from rounded numbers
  const EMPTY_FRAME = { changes: [], table: [], questions: [], secret: [], alert: "", overlay: "" };

  // Pan and zoom, by moving the SVG's viewBox.
  class Camera {
    constructor(stage, svg) {
      Object.assign(this, { stage, svg, x: 0, y: 0, scale: 1, largest: 1, dragged: false, steered: false });
      this.width = svg.viewBox.baseVal.width;
      this.height = svg.viewBox.baseVal.height;
      stage.addEventListener("pointerdown", () => (this.dragged = false));
      stage.addEventListener("pointermove", (event) => this.drag(event));
      stage.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
      let lastWidth = 0;
      new ResizeObserver(() => {
        if (stage.clientWidth === lastWidth) return;
        lastWidth = stage.clientWidth;
        requestAnimationFrame(() => this.resize());
      }).observe(stage);
    }

    resize() {
      const page = document.body.classList.contains("micrograd-page");
      const tallest = page ? Math.max(300, 0.58 * innerHeight) : 520;
      this.largest = page ? 1.8 : 1.15;
      const scale = Math.max(READABLE, Math.min(this.stage.clientWidth / this.width, this.largest));
      this.stage.style.height = `${Math.min(tallest, Math.ceil(this.height * scale))}px`;
      this.steered = false;
      this.fit();
      this.follow(this.target);
    }

    get view() {
      return [this.stage.clientWidth / this.scale, this.stage.clientHeight / this.scale];
    }

    moveTo(x, y) {
      Object.assign(this, { x, y });
      this.svg.setAttribute("viewBox", [x, y, ...this.view].join(" "));
    }

    fit() {
      const { clientWidth, clientHeight } = this.stage;
      if (!clientWidth) return; // not on screen yet
      this.scale = Math.min(clientWidth / this.width, clientHeight / this.height, this.largest);
      this.moveTo((this.width - this.view[0]) / 2, (this.height - this.view[1]) / 2);
    }

    // Keep the highlights in view and, until the reader picks a zoom, large enough to read.
    follow(overlay) {
      this.target = overlay;
      if (!this.stage.clientWidth) return;
      if (!overlay) return this.steered || this.fit();
      if (!this.steered && this.scale < 0.8 * READABLE) this.zoom(READABLE / this.scale);
      const [width, height] = this.view;
      // The active node with its inputs if they fit, or else the node alone.
      let box = overlay.getBBox();
      if (box.width + 40 > width || box.height + 40 > height) box = overlay.querySelector(".ring")?.getBBox() ?? box;
      const shift = (at, room, from, size, whole) => {
        const margin = Math.min(170, (room - size) / 2);
        const wanted = Math.min(Math.max(at, from + size + margin - room), from - margin);
        return room >= whole ? (whole - room) / 2 : Math.max(0, Math.min(whole - room, wanted));
      };
      this.moveTo(shift(this.x, width, box.x, box.width, this.width), shift(this.y, height, box.y, box.height, this.height));
    }

    zoom(factor, left = this.stage.clientWidth / 2, top = this.stage.clientHeight / 2) {
      const scale = Math.min(6, Math.max(0.01, this.scale * factor));
      const change = 1 / this.scale - 1 / scale;
      this.scale = scale;
      this.moveTo(this.x + left * change, this.y + top * change);
    }

    wheel(event) {
      if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the notebook
      event.preventDefault();
      const { left, top } = this.stage.getBoundingClientRect();
      this.steered = true;
      const amount = Math.max(-30, Math.min(30, event.deltaY));
      this.zoom(Math.exp(-amount / 120), event.clientX - left, event.clientY - top);
    }

    drag(event) {
      if (event.buttons !== 1) return;
      if (!this.dragged && Math.hypot(event.movementX, event.movementY) < 2) return;
      this.dragged = true;
      this.stage.setPointerCapture(event.pointerId);
      this.moveTo(this.x - event.movementX / this.scale, this.y - event.movementY / this.scale);
    }
  }

  class Player {
    constructor(host) {
      this.story = JSON.parse(host.querySelector('script[type="application/json"]').textContent);
      this.frames = this.story.frames.map((frame) => ({ ...EMPTY_FRAME, ...frame }));
      this.root = host.attachShadow({ mode: "open" }); // from now on it hides the still image
      this.root.innerHTML = this.story.markup;
      const bytes = Uint8Array.from(atob(host.querySelector("img").src.split(",")[1]), (c) => c.charCodeAt(0));
      this.$(".stage").innerHTML = new TextDecoder().decode(bytes);
      this.slots = [...this.root.querySelectorAll(".slot")];
      this.camera = new Camera(this.$(".stage"), this.$("svg"));
      this.questions = []; // those still to answer before this frame is revealed
      this.chosen = null; // the box that was clicked
      this.timer = null;

      this.$(".banner").textContent = this.story.title;
      this.$(".slider").max = this.frames.length - 1;
      this.$(".quiz").hidden = !this.frames.some((frame) => frame.questions.length);
      this.listen();
      this.matchTheme(host);
      this.go(this.story.title ? this.story.turningPoint : 0);
    }

    $(selector) {
      return this.root.querySelector(selector);
    }

    listen() {
      const on = (selector, type, action) => this.$(selector).addEventListener(type, action);
      const fault = this.frames.findIndex((frame) => frame.alert);
      this.$(".jump").textContent = fault < 0 ? "Skip to backward" : "Go to the mistake";
      on(".jump", "click", () => this.seek(fault < 0 ? this.story.turningPoint : fault));
      on(".previous", "click", () => this.seek(this.at - 1));
      on(".next", "click", () => (this.pause(), this.advance()));
      on(".play", "click", () => (this.timer ? this.pause() : this.play()));
      on(".slider", "input", (event) => this.seek(Number(event.target.value)));
      on(".quiz", "change", () => this.seek(this.at - (this.questions.length ? 1 : 0)));
      on(".question", "submit", (event) => (event.preventDefault(), this.check()));
      on(".reveal", "click", () => this.settle("The answer:"));
      on(".zoom", "click", () => (this.camera.steered = true));
      on(".in", "click", () => this.camera.zoom(1.3));
      on(".out", "click", () => this.camera.zoom(1 / 1.3));
      on(".fit", "click", () => this.camera.fit());
      on(".stage", "click", (event) => this.camera.dragged || this.choose(event.target.closest(".box")));
      on(".player", "keydown", (event) => this.key(event));
      // JupyterLab moves the focus to the cell on mousedown, and would then keep the keys.
      on(".player", "mousedown", (event) => event.stopPropagation());
      this.$("svg").setAttribute("role", "group");
      this.$("svg").setAttribute("aria-label", "The graph");
      for (const box of this.root.querySelectorAll(".box")) {
        box.setAttribute("role", "button");
        box.setAttribute("tabindex", "0");
      }
    }

    // The page's own text colour tells its theme, in any notebook program.
    matchTheme(host) {
      const update = () => {
        const [red, green, blue] = getComputedStyle(host).color.match(/[\d.]+/g)?.map(Number) ?? [];
        for (const part of [".player", "svg"]) this.$(part).classList.toggle("dark", red + green + blue > 384);
      };
      update();
      matchMedia("(prefers-color-scheme: dark)").addEventListener("change", update);
      for (const element of [document.documentElement, document.body]) {
        new MutationObserver(update).observe(element, { attributes: true });
      }
    }

    key(event) {
      if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
      event.stopPropagation(); // a notebook has its own uses for Enter, the arrows and the digits
      if (event.target.matches(".answer")) return;
      const actions = {
        ArrowLeft: () => this.seek(this.at - 1),
        ArrowRight: () => (this.pause(), this.advance()),
        Home: () => this.seek(0),
        End: () => this.seek(this.frames.length - 1),
        Escape: () => this.choose(null),
      };
      if (event.target.matches(".box")) actions.Enter = actions[" "] = () => this.choose(event.target);
      if (!actions[event.key]) return;
      event.preventDefault();
      actions[event.key]();
    }

    // Moving

    seek(at) {
      this.pause();
      this.go(at);
    }

    go(at, questions = []) {
      this.at = Math.max(0, Math.min(this.frames.length - 1, at));
      this.questions = [...questions];
      this.$(".feedback").textContent = "";
      this.show();
    }

    advance() {
      if (this.questions.length) return this.settle("The answer:");
      const next = this.frames[this.at + 1];
      if (next) this.go(this.at + 1, this.$(".quiz input").checked ? next.questions : []);
      if (this.questions.length || this.at === this.frames.length - 1) this.pause();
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

    // The quiz

    check() {
      const typed = this.$(".answer").value.replace("−", "-").replace(",", ".").trim();
      const [top, bottom = 1, ...extra] = typed.split("/").map((part) => (part.trim() ? Number(part) : NaN));
      const answer = this.questions[0][1];
      if (extra.length || Number.isNaN(top / bottom)) {
        this.$(".feedback").textContent = "Type a number, such as -0.5 or 1/3.";
      } else if (Math.abs(top / bottom - answer) <= TOLERANCE * Math.abs(answer)) {
        this.settle("✓ Right:");
      } else {
        this.$(".feedback").textContent = `✗ Not ${typed}. Multiply upstream by local, and mind what the gradient already holds.`;
      }
    }

    settle(verdict) {
      const [, answer] = this.questions.shift();
      this.$(".feedback").textContent = `${verdict} ${Number(answer.toPrecision(4))}`;
      this.show();
    }

    // Showing

    show() {
      const frame = this.frames[this.at];
      const asking = this.questions.length > 0;
      const wasAsking = !this.$(".question").hidden;
      this.showNumbers(asking ? this.at - 1 : this.at);
      this.$(".overlay").innerHTML = frame.overlay;

      this.$(".player").dataset.phase = frame.phase;
      this.$(".player").classList.toggle("asking", asking);
      this.camera.follow(frame.overlay ? this.$(".overlay") : null);
      this.$(".slider").value = this.at;
      this.$(".slider").setAttribute("aria-valuetext", frame.heading);
      this.$(".counter").textContent = `${this.at} / ${this.frames.length - 1}`;
      this.$(".previous").setAttribute("aria-disabled", this.at === 0);
      this.$(".next").setAttribute("aria-disabled", this.at === this.frames.length - 1);
      this.$(".heading").textContent = frame.heading;
      this.$(".panel .text").textContent = frame.text;
      this.$(".panel .alert").textContent = asking ? "" : frame.alert;
      this.showTable(frame.table, asking ? frame.secret : []);
      this.showExplanation();

      this.$(".question").hidden = !asking;
      if (asking) {
        this.$(".prompt").textContent = this.questions[0][0];
        this.$(".answer").value = "";
        this.$(".answer").focus({ preventScroll: true });
      } else if (wasAsking) {
        this.$(".next").focus({ preventScroll: true });
      }
    }

    showNumbers(at) {
      const known = new Map();
      for (const frame of this.frames.slice(0, at + 1)) {
        for (const [slot, text, state] of frame.changes) known.set(slot, [text, state]);
      }
      for (const slot of this.slots) {
        const [text, state] = known.get(Number(slot.dataset.slot)) ?? ["", "blank"];
        if (slot.lastChild.textContent !== text) slot.lastChild.textContent = text;
        slot.dataset.state = state;
      }
    }

    showTable(rows, secret) {
      const table = this.$("table");
      table.replaceChildren();
      rows.forEach((cells, r) => {
        const row = table.insertRow();
        cells.forEach((text, c) => {
          const cell = row.appendChild(document.createElement(r ? "td" : "th"));
          cell.textContent = r && text && secret.includes(c) ? "?" : text;
          if (r && rows[0][c].startsWith("→")) cell.className = "result";
        });
      });
    }

    choose(box) {
      this.chosen?.classList.remove("chosen");
      this.chosen = box === this.chosen ? null : box;
      this.chosen?.classList.add("chosen");
      this.showExplanation();
    }

    showExplanation() {
      let lines = this.chosen ? this.story.explanations[this.chosen.dataset.box] : [];
      const unfinished = this.chosen?.querySelector('.grad[data-state="blank"], .grad[data-state="partial"]');
      if (unfinished && this.$(".quiz input").checked) lines = lines.slice(0, 1); // no spoilers
      const text = lines.join("\n");
      if (this.$(".explanation").textContent !== text) this.$(".explanation").textContent = text;
    }
  }

  for (const host of document.querySelectorAll(".micrograd-player")) {
    if (!host.shadowRoot) new Player(host);
  }
})();
