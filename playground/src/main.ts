// The page: its tabs and its list of examples.
import type { Example } from "./examples.ts";
import { Bench, type View } from "./page/bench.ts";
import { byId, make } from "./page/dom.ts";
import { share } from "./page/sharing.ts";
import { VIEWS, type ViewName } from "./page/work.ts";
import { BuildView } from "./views/build.ts";
import { GraphView } from "./views/graph.ts";
import { TrainView } from "./views/train.ts";

const bench = new Bench();
const { store } = bench;
const picker = byId<HTMLSelectElement>("example");
const views: Record<ViewName, View> = {
  graph: new GraphView(bench),
  build: new BuildView(bench, (id) => open("build", id)),
  train: new TrainView(bench),
};

/** A draft stays within reach even if this version of the site lacks its example. */
function examplesOf(view: ViewName): Example[] {
  const examples: Example[] = [...views[view].examples];
  for (const [key, draft] of Object.entries(store.work.drafts)) {
    const id = key.slice(view.length + 1);
    if (key === `${view}/${id}` && !examples.some((example) => example.id === id)) {
      examples.push({ id, title: id, note: "", draft });
    }
  }
  return examples;
}

function open(view: ViewName, wanted = store.work.open[view]) {
  const examples = examplesOf(view);
  const { id, note, draft } = examples.find(({ id }) => id === wanted) ?? views[view].examples[0];
  store.work.view = document.body.dataset.view = view;
  store.work.open[view] = id;
  store.save();
  if (!store.fromLink) history.replaceState(null, "", `#${view}`);
  for (const name of VIEWS) byId(`tab-${name}`).ariaPressed = String(name === view);
  const label = (example: Example) =>
    example.title + (store.work.drafts[`${view}/${example.id}`]?.done ? " ✓" : "");
  picker.replaceChildren(...examples.map((example) => make("option", { value: example.id }, label(example))));
  picker.value = id;
  byId("note").innerHTML = note; // the site's own words
  byId("note").scrollTop = 0;
  bench.key = `${view}/${id}`;
  bench.original = draft;
  bench.editor.open(bench.draft.code);
  bench.begin(views[view]);
}

for (const view of VIEWS) byId(`tab-${view}`).onclick = () => view === store.work.view || open(view);
picker.onchange = () => open(store.work.view, picker.value);
byId("restore").onclick = () => {
  bench.editor.replace(bench.original.code);
  delete store.work.drafts[bench.key];
  store.save();
  bench.begin(views[store.work.view]);
};
byId("share").onclick = () => share(bench);
byId("dismiss").onclick = () => byId("notice").toggleAttribute("hidden", true);
store.onOtherTab(() => {
  if (bench.draft.code === bench.editor.code) return;
  bench.editor.open(bench.draft.code);
  bench.pane.fade();
});
// A link gets an interpreter of its own, which never meets your saved work.
addEventListener("hashchange", () => location.reload());

byId("from-link").hidden = !store.fromLink;
bench.runtime.restart();
open(store.work.view);
