// The picture: the numbers in its boxes, a frame's highlights, and where the camera points.
function around(...areas) {
  const real = areas.filter((area) => area.width);
  const [x, y] = [Math.min(...real.map((a) => a.x)), Math.min(...real.map((a) => a.y))];
  const [right, bottom] = [Math.max(...real.map((a) => a.x + a.width)), Math.max(...real.map((a) => a.y + a.height))];
  return { x, y, width: right - x, height: bottom - y };
}

class GraphView {
  constructor(stage, camera, svg, frames) {
    stage.innerHTML = svg;
    Object.assign(this, { camera, frames, svg: stage.querySelector("svg") });
    this.slots = [...stage.querySelectorAll(".slot")];
    this.boxes = [...stage.querySelectorAll(".box")];
    this.overlay = stage.querySelector(".overlay");
    this.svg.setAttribute("role", "group");
    this.svg.setAttribute("aria-label", "The graph");
    for (const box of this.boxes) {
      box.setAttribute("role", "button");
      box.setAttribute("tabindex", "0");
    }
    camera.watch(this.svg);
  }

  // While a question is open, the numbers are those from before the frame.
  show(at, asking) {
    const known = new Map();
    for (const frame of this.frames.slice(0, asking ? at : at + 1)) {
      for (const [slot, text, state] of frame.changes) known.set(slot, [text, state]);
    }
    for (const slot of this.slots) {
      const secret = asking && slot.matches(".right");
      const [text, state] = (!secret && known.get(Number(slot.dataset.slot))) || ["", "blank"];
      if (slot.lastChild.textContent !== text) slot.lastChild.textContent = text;
      slot.dataset.state = state;
    }
    this.overlay.innerHTML = this.frames[at].overlay;
  }

  // What has to be on screen: the active box with its callouts and, room allowing, its inputs.
  areaOf(at) {
    const frame = this.frames[at];
    const active = (frames) => frames.find(({ box }) => box !== null);
    if (!frame.overlay) {
      const [last, first] = [active(this.frames.slice(0, at).reverse()), active(this.frames)];
      if (last || !first) return last ? this.boxes[last.box].getBBox() : this.camera.whole;
      // At the start only the inputs are known, so they come before the box that they go into.
      const areas = [...first.inputs, first.box].map((b) => this.boxes[b].getBBox());
      return this.camera.canShow(around(...areas)) ? around(...areas) : areas[0];
    }
    const callouts = this.overlay.querySelector(".callout");
    const ring = (this.overlay.querySelector(".ring") ?? this.overlay).getBBox();
    const needed = around(ring, callouts.getBBox());
    const wanted = around(needed, ...frame.inputs.map((b) => this.boxes[b].getBBox()));
    if (this.camera.canShow(wanted)) return wanted;
    if (this.camera.canShow(needed) || !frame.gathered) return needed;
    callouts.remove();
    return this.gather(frame.gathered, ring);
  }

  // Set the card of callouts beside the ring or under it, whichever suits the screen.
  gather(markup, ring) {
    this.overlay.insertAdjacentHTML("beforeend", markup);
    const card = this.overlay.querySelector(".gathered");
    const { width, height } = card.getBBox();
    const beside = { x: ring.x - width - AIR, y: ring.y + (ring.height - height) / 2, width, height };
    const under = { x: ring.x + (ring.width - width) / 2, y: ring.y + ring.height + AIR, width, height };
    const scale = (place) => Math.min(this.camera.scaleToFit(around(ring, place)), this.camera.scales.comfortable);
    const place = scale(beside) >= scale(under) ? beside : under;
    card.setAttribute("transform", `translate(${place.x} ${place.y})`);
    return around(ring, place);
  }
}
