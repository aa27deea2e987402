// The menus and switches of the Train view, kept in step with the draft and the data.
import { byId, make } from "../page/dom.ts";
import type { Draft } from "../page/work.ts";
import type { Scene } from "./replies.ts";
import { settingsOf } from "./requests.ts";

const control = (id: string) => byId<HTMLInputElement>(id);

export class Controls {
  private scene?: Scene;

  constructor(set: (changes: Partial<Draft>) => void) {
    const watch = (id: string, changes: (value: string) => object) => {
      control(id).onchange = () => set(changes(control(id).value));
    };
    for (const id of ["rate", "batch", "noise"]) watch(id, (value) => ({ [id]: Number(value) }));
    for (const id of ["optimizer", "predicts", "picture"]) watch(id, (value) => ({ [id]: value }));
    watch("shape", (shape) => ({ shape, standardise: undefined }));
    watch("standardise", () => ({ standardise: control("standardise").checked }));
    // Choosing the other axis's feature swaps the two.
    const [across, up] = [() => this.scene?.axes[0], () => this.scene?.axes[1]];
    watch("across", (k) => ({ axes: [+k, +k === up() ? across() : up()] }));
    watch("up", (k) => ({ axes: [+k === across() ? up() : across(), +k] }));
  }

  /** There is no scene until the code has run. */
  show(draft: Draft, scene?: Scene) {
    this.scene = scene;
    const settings = settingsOf(draft);
    const source = scene?.source ?? (settings.shape === "table" ? "table" : "preset");
    byId("table-option").textContent = draft.table?.name ?? "Your table";
    for (const id of ["rate", "batch", "optimizer", "shape", "noise"] as const) {
      control(id).value = String(settings[id]);
    }
    control("standardise").checked = scene?.standardised ?? draft.standardise ?? source === "table";
    // A choice that the code's y does not allow fails before there is a scene, and must stay in reach.
    const choseForY = !scene && draft.predicts !== undefined;
    control("predicts").value = draft.predicts ?? "category";
    const hasPlane = (scene?.features.length ?? 0) > 2;
    const visible = {
      "table-option": draft.table || source === "table",
      presets: source !== "code",
      "own-data": source === "code" || choseForY,
      "noise-field": source === "preset",
      "standardise-field": source !== "preset",
      "remove-added": scene?.added,
      plane: hasPlane && scene?.kind !== "fit",
      picture: hasPlane && scene?.kind !== "classes",
    };
    for (const [id, shown] of Object.entries(visible)) byId(id).hidden = !shown;
    if (!scene) return;
    control("predicts").value = scene.kind === "classes" ? "category" : "number";
    control("picture").value = scene.kind === "fit" ? "fit" : "map";
    ["across", "up"].forEach((id, side) => {
      byId(id).replaceChildren(...scene.features.map((name, k) => make("option", { value: `${k}` }, name)));
      control(id).value = String(scene.axes[side]);
    });
  }
}
