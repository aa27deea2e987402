// Where a graph shows: the player in its sandboxed frame, or a still drawing.
import type { Showing } from "../frames/player.ts";
import { byId, download } from "./dom.ts";
import type { Picture } from "./replies.ts";

export class Pane {
  private element = byId("pane");
  private frame = byId<HTMLIFrameElement>("player");
  private drawing = byId<HTMLImageElement>("drawing");
  private loaded = new Promise((resolve) => this.frame.addEventListener("load", resolve));
  private picture: Picture = null;
  /** The step on show. */
  at = 0;

  constructor(private onLine: (line: number | null | undefined) => void) {
    this.frame.src = SITE.player;
    addEventListener("message", ({ source, data }) => {
      if (source !== this.frame.contentWindow) return;
      this.at = Number(data);
      this.markLine();
    });
    byId("save-html").onclick = () => this.saveHtml();
    this.drawing.onload = () => {
      this.element.style.setProperty("--width", `${this.drawing.naturalWidth}`);
      this.element.style.setProperty("--height", `${this.drawing.naturalHeight}`);
    };
  }

  private get playable() {
    return this.picture && "player" in this.picture ? this.picture : null;
  }

  private markLine() {
    this.onLine(this.element.matches(".stale") ? null : this.playable?.lines[this.at]);
  }

  /** With no picture, it shows `instead`. */
  show(picture: Picture, instead = "", afresh = false) {
    afresh ||= !this.playable;
    this.picture = picture;
    this.element.dataset.shows = this.playable ? "player" : picture ? "drawing" : "nothing";
    this.element.classList.remove("stale");
    byId("instead").textContent = instead;
    byId<HTMLButtonElement>("save-html").disabled = !this.playable;
    byId<HTMLButtonElement>("save-svg").disabled = !picture;
    this.markLine();
    if (!picture) return;
    if ("drawing" in picture) {
      // As an image it can neither run a script nor load anything.
      this.drawing.src = `data:image/svg+xml,${encodeURIComponent(picture.drawing)}`;
    } else {
      const showing: Showing = { data: picture.player, afresh };
      this.loaded.then(() => this.frame.contentWindow?.postMessage(showing, "*"));
    }
  }

  /** The code has failed, so what shows is from an earlier run. */
  fade() {
    this.element.classList.add("stale");
    byId("instead").textContent = "There is no graph, since the code did not finish.";
    for (const id of ["save-html", "save-svg"]) byId<HTMLButtonElement>(id).disabled = true;
    this.markLine();
  }

  /** The file is the site's own player with the data inside: Python has no say in its script. */
  private async saveHtml() {
    if (!this.playable) return;
    const data = JSON.stringify(this.playable.player).replaceAll("<", "\\u003c");
    const page = await (await fetch(SITE.player)).text();
    const saved = () => `<script id="saved" type="application/json">${data}</script>`;
    download("graph.html", page.replace("<!--saved-->", saved));
  }
}
