// An equation set out as grids. A chosen cell lights up the cells that made it, and shows its sum.
// matrices/boards.py explains the template that the sum is written from.
const MOST_TERMS = 12; // of a longer sum, only the first are written
const ZOOMS = [1.5, 1.35, 1.2, 1.1, 1, 0.92, 0.85, 0.78, 0.72, 0.66];

function unravel(at, shape) {
  return shape.map((n, axis) => Math.floor(at / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % n);
}

function cellName(grid, at) {
  const index = unravel(at, grid.shape);
  return grid.name + (grid.flipped ? index.reverse() : index).map((k) => `[${k}]`).join("");
}

// What the letters of a board's template stand for, at one cell of its result.
function lettersAt(board, at) {
  const named = ([letters, shape]) => unravel(at, shape).map((k, axis) => [letters[axis], k]);
  return Object.fromEntries([[0, 0], ...Object.entries(board.indices).flatMap(named)]);
}

// Where the quiz asks for a cell that is a sum, it first asks which rows and columns the sum runs along.
// The answer to that lists [a grid, "row" or "column", which one].
function questionsOf({ board, asked, questions }) {
  if (!board || typeof questions.at(-1)?.[1] !== "number") return questions;
  const grid = (g) => board.pieces.find((piece) => piece.grid === g);
  const letters = lettersAt(board, asked);
  const factors = [...(board.cell.match(/‹.*?›/)?.[0] ?? "").matchAll(/«(\d+):(\w)(\w)»/g)];
  const along = factors
    .filter(([, , i, j]) => i in letters !== j in letters)
    .map(([, g, i, j]) => (i in letters ? [Number(g), "row", letters[i]] : [Number(g), "column", letters[j]]));
  const lines = (board.jacobian.length ? [[1, "row", asked]] : along).filter(([g]) => Math.min(...grid(g).table) > 1);
  if (!lines.length) return questions;
  const which = lines.map(([g, kind]) => `${kind} of ${grid(g).label}`).join(" and which ");
  return [...questions.slice(0, -1), [`Which ${which} went into ${cellName(grid(0), asked)}?`, lines], questions.at(-1)];
}

// A line that wraps only between its terms.
function inPieces(line) {
  const element = document.createElement("span");
  for (const piece of line.split(/(?= [+=] )/)) {
    element.appendChild(document.createElement("i")).textContent = piece;
  }
  return element;
}

class BoardView {
  // `onPick` gets the numbers of the rows and columns that were clicked in answer to the quiz.
  constructor(element, onPick) {
    Object.assign(this, { element, onPick });
    this.$ = (selector) => element.querySelector(selector);
    this.$(".swap").addEventListener("click", () => ((this.swapped = !this.swapped), this.show(this.frame)));
    this.$(".grids").addEventListener("click", (event) => this.click(event));
    this.$(".grids").addEventListener("focusin", (event) => {
      const grid = this.gridOf(event.target);
      if (event.target.matches(":focus-visible") && this.chosen?.grid !== grid) this.choose(grid, 0);
    });
  }

  // `question` is the quiz's open one, if any: it hides the result, and may pick the cell.
  show(frame, question) {
    this.element.hidden = !frame.board;
    if (!frame.board) return (this.board = null);
    if (frame !== this.frame || question) this.swapped = false;
    if (question !== this.question) this.picked = [];
    Object.assign(this, { frame, question, hides: question && kindOf(question) });
    this.$(".swap").hidden = !frame.jacobian || Boolean(question);
    this.$(".swap").textContent = this.swapped ? "Show the formula" : "Show the Jacobian";
    const board = this.suited(this.swapped ? frame.jacobian : frame.board);
    if (board !== this.board) this.build(board);
    this.element.dataset.hides = this.hides ?? "";
    if (this.hides) this.chosen = this.hides === "shape" ? null : { grid: this.grids[0], at: frame.asked };
    this.open();
    this.fit();
  }

  get font() {
    return parseFloat(getComputedStyle(this.$(".grids")).fontSize) / 13;
  }

  // A Jacobian whose numbers are too wide for the screen is shown as a heat map.
  suited(board) {
    const width = board.pieces.reduce((sum, piece) => sum + piece.width * ZOOMS.at(-1) + 10, 0);
    return (width * this.font > this.element.clientWidth && board.narrow) || board;
  }

  build(board) {
    const hadFocus = this.$(".grids:focus-within");
    Object.assign(this, { board, chosen: null, grids: [] });
    this.$(".grids").innerHTML = board.pieces
      .map(({ svg, width, height }) => `<svg class="micrograd" viewBox="0 0 ${width} ${height}"
        style="--width:${width}px;--height:${height}px"><g class="lit"></g>${svg}<g class="cursor"></g></svg>`)
      .join("");
    board.pieces.forEach((piece, k) => {
      const svg = this.$(".grids").children[k];
      svg.classList.toggle("dark", Boolean(this.element.closest(".dark")));
      if (!piece.cells) return;
      this.grids[piece.grid] = { ...piece, svg, numbers: piece.numbers.split(" ") };
      svg.classList.add(piece.grid || !board.cell ? "operand" : "result");
      svg.setAttribute("tabindex", "0");
      svg.setAttribute("role", "application");
      svg.setAttribute("aria-label", `${piece.label}. The arrow keys choose a cell.`);
    });
    if (hadFocus) this.element.closest(".player").focus({ preventScroll: true });
  }

  // The largest size at which all of it shows, on one line if that is legible.
  fit() {
    const grids = this.$(".grids");
    const fits = (zoom, wrap) => {
      grids.style.setProperty("--zoom", zoom * this.font);
      grids.style.flexWrap = wrap;
      return grids.scrollWidth <= grids.clientWidth && grids.scrollHeight <= grids.clientHeight;
    };
    if (ZOOMS.some((zoom) => fits(zoom, "nowrap")) || ZOOMS.slice(4).some((zoom) => fits(zoom, "wrap"))) return;
    if (this.board.jacobian.length) fits(ZOOMS.at(-1), "nowrap"); // wrapped, it would start out of sight
  }

  gridOf(element) {
    return this.grids.find((grid) => grid.svg.contains(element));
  }

  click(event) {
    const grid = this.gridOf(event.target);
    if (!grid) return;
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(grid.svg.getScreenCTM().inverse());
    const [x, y, width, height] = grid.cells;
    this.chooseAt(grid, Math.floor((point.y - y) / height), Math.floor((point.x - x) / width));
  }

  // True if the key was for a grid. Esc leaves it, so that the arrows step again.
  key(event) {
    const grid = this.board && this.gridOf(event.target);
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!grid || !(move || event.key === "Escape")) return false;
    if (move) {
      const [row, column] = unravel(this.chosen?.at ?? 0, grid.table);
      this.chooseAt(grid, row + move[0], column + move[1]);
    } else {
      this.chosen = null;
      this.open();
      this.element.closest(".player").focus({ preventScroll: true });
    }
    return true;
  }

  chooseAt(grid, row, column) {
    const within = (k, n) => Math.max(0, Math.min(n - 1, k));
    this.choose(grid, within(row, grid.table[0]) * grid.table[1] + within(column, grid.table[1]));
  }

  choose(grid, at) {
    if (this.hides === "shape" && !grid.grid) return;
    this.chosen = { grid, at };
    if (this.hides === "lines") this.pick(grid, at);
    this.open();
  }

  // While the quiz asks for rows and columns, a cell stands for the one that it lies in.
  pick(grid, at) {
    this.question[1].forEach(([g, kind], k) => {
      if (g !== grid.grid) return;
      this.picked[k] = unravel(at, grid.table)[kind === "row" ? 0 : 1];
      this.onPick(this.picked);
    });
  }

  lightPicked() {
    this.question[1].forEach(([g, kind], k) => {
      const { numbers, table } = this.grids[g];
      numbers.forEach((_, at) => unravel(at, table)[kind === "row" ? 0 : 1] === this.picked[k] && this.lit[g].add(at));
    });
  }

  invitation() {
    if (this.hides === "lines") return "Click your answer in the grids, or type it. Count from 0.";
    if (this.hides || this.chosen) return "";
    const [result, slopes] = this.grids;
    return [
      this.swapped && `J holds the slope of each cell of ${slopes.name} for each cell of ${result.name.slice(1)}.`,
      this.board.cell ? "Click a cell of the result for its sum." : "Click a cell for its number.",
      this.board.isHeatMap && "Red is positive, blue negative, and blank is 0.",
    ].filter(Boolean).join(" ");
  }

  open() {
    this.lit = this.grids.map(() => new Set());
    const isPicking = this.hides === "lines"; // the sum would give the answer away
    const { grid, at } = isPicking ? { grid: this.grids[0], at: this.frame.asked } : (this.chosen ?? {});
    const [working, opened] = [this.$(".working"), this.$(".opened")];
    this.$(".invitation").textContent = this.invitation();
    if (isPicking) this.lightPicked();
    for (this.mostTerms = MOST_TERMS; this.mostTerms > 1; this.mostTerms--) { // as many as there is room for
      const lines = grid && !isPicking ? this.working(grid, at) : [this.hides === "shape" ? "" : this.board.shapes];
      working.replaceChildren(...lines.map(inPieces));
      if (opened.scrollHeight <= opened.clientHeight) break;
    }
    for (const each of this.grids) {
      const outline = (cells) => this.outline(each, cells);
      each.svg.classList.toggle("dimmed", this.lit[each.grid].size > 0);
      each.svg.querySelector(".lit").innerHTML = outline([...this.lit[each.grid]]);
      each.svg.querySelector(".cursor").innerHTML = outline(each === grid ? [at] : [...this.lit[each.grid]]);
    }
  }

  // One rectangle if the cells fill one, as a row or a column does, and otherwise one for each.
  outline(grid, cells) {
    const [x, y, width, height] = grid.cells;
    const places = cells.map((at) => unravel(at, grid.table));
    const rectangle = ([top, left], rows = 1, columns = 1) =>
      `<rect x="${x + left * width - 1}" y="${y + top * height - 1}" width="${columns * width + 2}" height="${rows * height + 2}" rx="2"/>`;
    if (!cells.length) return "";
    const [first, last] = [places[0], places.at(-1)];
    const [rows, columns] = [last[0] - first[0] + 1, last[1] - first[1] + 1];
    const isBlock = rows * columns === cells.length && places.every(([, c]) => first[1] <= c && c <= last[1]);
    return isBlock ? rectangle(first, rows, columns) : places.map((place) => rectangle(place)).join("");
  }

  slopeName(source, moved) {
    const [result, { name }, upstream] = this.grids; // dW, the Jacobian under the name Z, and dZ
    return `∂${cellName({ ...upstream, name }, moved)}/∂${cellName(result, source).slice(1)}`;
  }

  // The cell's sum in symbols, then in numbers.
  working(grid, at) {
    const isJacobian = grid.grid === 1 && this.board.jacobian.length;
    const name = isJacobian ? this.slopeName(...unravel(at, grid.table)) : cellName(grid, at);
    if (grid.grid || !this.board.cell) return [`${name} = ${grid.numbers[at]}`];
    const letters = lettersAt(this.board, at);
    const [symbols, numbers] = [0, 1].map((form) => this.written(at, letters, form));
    const result = this.hides ? "?" : grid.numbers[at];
    const isCopy = /^«[^»]*»$/.test(this.board.cell);
    return [`${name} = ${symbols}`, isCopy ? `= ${result}` : `= ${numbers} = ${result}`];
  }

  written(at, letters, form) {
    const fill = (template, values) =>
      template.replace(/«(\d+):(\w*)»/g, (_, g, index) => {
        const [name, number] = this.factor(this.grids[g], index, values, at);
        return form ? number.replace(/^-.*/, "($&)") : name;
      });
    const sums = this.board.cell.replace(/‹(.*?)\|(.*?)›/g, (_, ranges, body) => {
      const terms = this.range(ranges, at).map((values) => fill(body, { ...letters, ...values }));
      const extra = terms.length - this.mostTerms + 1;
      if (extra > 1) terms.splice(this.mostTerms - 1, extra, `… ${extra} more`);
      return terms.join(" + ") || "0";
    });
    return fill(sums, letters);
  }

  // The values that a sum's letters take, term by term.
  range(ranges, at) {
    if (ranges === "J") {
      const entries = this.board.jacobian[at].split(" ").filter(Boolean);
      return entries.map((entry) => ({ J: Number(entry.split(":")[0]), slope: entry.split(":")[1] }));
    }
    const axes = ranges.split(",");
    const shape = axes.map((axis) => Number(axis.slice(1)));
    const values = (_, term) => Object.fromEntries(unravel(term, shape).map((k, n) => [axes[n][0], k]));
    return Array.from({ length: shape.reduce((a, b) => a * b) }, values);
  }

  // The name and the number of a cell that a term reads, which it also lights.
  factor(grid, index, values, at) {
    if (index === "J" && grid.grid === 1) {
      if (at < grid.table[0] && values.J < grid.table[1]) this.lit[1].add(at * grid.table[1] + values.J);
      return [this.slopeName(at, values.J), values.slope];
    }
    const cell = index === "J" ? values.J : [...index].reduce((sum, letter, axis) => sum * grid.shape[axis] + values[letter], 0);
    this.lit[grid.grid].add(cell);
    return [cellName(grid, cell), grid.numbers[cell]];
  }
}
