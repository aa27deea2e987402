// Holds the package's own player, in a frame of the page or in a saved file.
import type { PlayerData } from "../page/replies.ts";

export interface Showing {
  data: PlayerData;
  /** Start at the beginning, even if the graph has the shape of the last one. */
  afresh: boolean;
}

declare class MicrogradPlayer {
  constructor(host: HTMLElement, data: PlayerData, options: { fill: boolean; keys: boolean });
  update(data: PlayerData): void;
  destroy(): void;
}

const host = document.body.appendChild(document.createElement("main"));
let player: MicrogradPlayer | undefined;

function show({ data, afresh }: Showing) {
  if (player && !afresh) return player.update(data);
  player?.destroy();
  player = new MicrogradPlayer(host, data, { fill: true, keys: true });
}

const saved = document.querySelector("#saved")?.textContent;
if (saved) show({ data: JSON.parse(saved), afresh: true });
else {
  host.addEventListener("step", (event) => parent.postMessage((event as CustomEvent).detail.at, "*"));
  addEventListener("message", ({ source, data }) => source === parent && show(data));
}
