// Pan and zoom, by moving the SVG's viewBox. Until the reader picks a zoom, it picks its own.
const AIR = 10; // graph units kept clear round whatever must be seen

class Camera {
  constructor(stage, onSteer) {
    Object.assign(this, { stage, onSteer, x: 0, y: 0, scale: 1, steered: false, dragged: false });
    this.pointers = new Map(); // where each finger, or the pressed mouse, last was
    stage.addEventListener("pointerdown", (event) => this.grab(event));
    stage.addEventListener("pointermove", (event) => this.drag(event));
    for (const type of ["pointerup", "pointercancel", "pointerleave"]) {
      stage.addEventListener(type, (event) => this.pointers.delete(event.pointerId));
    }
    stage.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  watch(svg) {
    this.svg = svg;
    this.whole = { x: 0, y: 0, width: svg.viewBox.baseVal.width, height: svg.viewBox.baseVal.height };
    this.moveTo(this.x, this.y);
  }

  get view() {
    return [this.stage.clientWidth / this.scale, this.stage.clientHeight / this.scale];
  }

  // The scales at which the graph's 13 px text is just legible, is comfortable, and is too big.
  get scales() {
    const font = parseFloat(getComputedStyle(this.stage).fontSize) / 13;
    return { least: font * (font > 1.3 ? 0.74 : 0.66), comfortable: font * 0.87, most: font * 1.1 };
  }

  scaleToFit({ width, height }, air = AIR) {
    return Math.min(this.stage.clientWidth / (width + 2 * air), this.stage.clientHeight / (height + 2 * air));
  }

  get wholeIsLegible() {
    return this.scaleToFit(this.whole, 0) >= this.scales.least;
  }

  canShow(area) {
    if (this.steered) return this.scaleToFit(area, 0) >= this.scale;
    return this.wholeIsLegible || this.scaleToFit(area) >= this.scales.least;
  }

  moveTo(x, y) {
    Object.assign(this, { x, y });
    if (this.stage.clientWidth) this.svg.setAttribute("viewBox", [x, y, ...this.view].join(" "));
  }

  fit() {
    this.scale = Math.min(this.scaleToFit(this.whole, 0), this.scales.most);
    this.moveTo((this.whole.width - this.view[0]) / 2, (this.whole.height - this.view[1]) / 2);
  }

  // Bring an area into view, moving no further than it needs.
  show(area) {
    if (!this.steered) {
      if (this.wholeIsLegible) return this.fit();
      this.scale = Math.min(this.scales.comfortable, this.scaleToFit(area));
    }
    const shift = (at, room, from, size, whole) => {
      const clear = (start, margin) => Math.min(Math.max(start, from + size + margin - room), from - margin);
      const spare = (room - size) / 2;
      const inside = Math.max(0, Math.min(whole - room, clear(at, Math.min(170, spare))));
      return clear(room >= whole ? (whole - room) / 2 : inside, Math.min(AIR, spare));
    };
    const [width, height] = this.view;
    this.moveTo(
      shift(this.x, width, area.x, area.width, this.whole.width),
      shift(this.y, height, area.y, area.height, this.whole.height),
    );
  }

  zoom(factor, left = this.stage.clientWidth / 2, top = this.stage.clientHeight / 2) {
    const scale = Math.min(6, Math.max(0.01, this.scale * factor));
    const change = 1 / this.scale - 1 / scale;
    Object.assign(this, { scale, steered: true });
    this.moveTo(this.x + left * change, this.y + top * change);
    this.onSteer();
  }

  pointOf(event) {
    const { left, top } = this.stage.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the notebook
    event.preventDefault();
    this.zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 120), ...this.pointOf(event));
  }

  grab(event) {
    if (event.button) return;
    this.pointers.set(event.pointerId, this.pointOf(event));
    this.dragged = this.pointers.size > 1;
  }

  // One pointer pans. With two, the other stays put and the graph stretches between them.
  drag(event) {
    const from = this.pointers.get(event.pointerId);
    const to = this.pointOf(event);
    const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    if (!from || (!this.dragged && distance(from, to) < 5)) return; // a shaky click is a click
    this.dragged = true;
    this.stage.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, to);
    const other = [...this.pointers.values()].find((point) => point !== to);
    if (other) this.zoom(distance(to, other) / distance(from, other) || 1, ...other);
    else this.moveTo(this.x - (to[0] - from[0]) / this.scale, this.y - (to[1] - from[1]) / this.scale);
  }
}
