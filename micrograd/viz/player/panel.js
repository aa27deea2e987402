// The words under the graph: a frame's heading, text and table.
class Panel {
  constructor(element) {
    this.element = element;
    this.$ = (selector) => element.querySelector(selector);
  }

  show(frame, asking) {
    this.$(".heading").textContent = frame.heading;
    this.$(".text").textContent = frame.text;
    this.$(".alert").textContent = asking ? "" : frame.alert;
    this.showTable(frame.table, asking ? frame.secret : []);
  }

  showTable(rows, secret) {
    const [table, sheet] = [this.$("table"), this.$(".sheet")];
    table.replaceChildren();
    rows.forEach((cells, r) => {
      const row = table.insertRow();
      cells.forEach((text, c) => {
        const cell = row.appendChild(document.createElement(r ? "td" : "th"));
        cell.textContent = r && text && secret.includes(c) ? "?" : text;
        cell.dataset.heading = rows[0][c];
        if (r && rows[0][c].startsWith("→")) cell.className = "result";
      });
    });
    sheet.hidden = !rows.length;
    for (const style of ["", "small", "wrapped"]) { // the first that cuts no column off
      table.className = style;
      if (sheet.scrollWidth <= sheet.clientWidth) break;
    }
  }

  // Take the height of the wordiest frames from the start, so that stepping does not move the graph.
  reserve(frames, quizzing) {
    const most = (size) => frames.reduce((a, b) => (size(b) > size(a) ? b : a));
    const words = (frame) => (frame.heading + frame.text + frame.alert).length;
    const cells = (frame) => frame.table.flat().join("  ").length;
    const verdict = this.$(".feedback").textContent;
    this.element.style.minHeight = "";
    this.$(".question").hidden = !quizzing;
    const prompts = frames.flatMap((frame) => frame.questions.map(([prompt]) => prompt));
    this.$(".prompt").textContent = prompts.reduce((a, b) => (b.length > a.length ? b : a), "");
    this.$(".feedback").textContent = quizzing ? "✗ Not 0.1234. Try again, or press Reveal." : "";
    const wordiest = [most(words), most(cells), most((frame) => words(frame) + cells(frame))];
    const height = (beside) => {
      this.element.classList.toggle("beside", beside);
      return Math.max(...wordiest.map((frame) => (this.show(frame, false), this.element.offsetHeight)));
    };
    // The table goes beside the words if it fits there whole, and that saves height.
    const under = height(false);
    height(true);
    this.show(most(cells), false);
    const fits = !this.$(".wrapped") && this.element.scrollWidth <= this.element.clientWidth;
    this.element.style.minHeight = `${height(fits && height(true) < under)}px`;
    this.$(".feedback").textContent = verdict;
  }
}
