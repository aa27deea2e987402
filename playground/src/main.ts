// Puts the page together.
import { Bench } from "./page/bench.ts";
import { byId } from "./page/dom.ts";
import { MyWork } from "./page/my-work.ts";
import { Picker } from "./page/picker.ts";
import { Sharing } from "./page/sharing.ts";
import { Store } from "./page/store.ts";
import { TrainView } from "./train/view.ts";
import { BuildView } from "./views/build.ts";
import { GraphView } from "./views/graph.ts";

async function main() {
  const store = new Store();
  await store.open(location.hash);
  const bench = new Bench(store);
  const picker: Picker = new Picker(bench, {
    graph: new GraphView(bench),
    build: new BuildView(bench, (id) => picker.goTo(id, "build")),
    train: new TrainView(bench),
  });
  const sharing = new Sharing(bench, picker.catalogue);
  const myWork = new MyWork(bench, picker);

  byId("dismiss").onclick = () => byId("notice").toggleAttribute("hidden", true);
  for (const button of document.querySelectorAll<HTMLButtonElement>("dialog [data-closes]"))
    button.onclick = () => button.closest("dialog")?.close();
  store.onSave = () => {
    myWork.showBanner();
    picker.fill();
  };
  store.onOtherTab = (before) => {
    picker.follow(before);
    sharing.show(); // or an open dialog would hand in the older code
    myWork.showBanner();
  };
  addEventListener("hashchange", () => location.reload());
  addEventListener("beforeunload", (event) => store.unsaved && event.preventDefault());

  bench.beginVisit();
  picker.open();
  byId("not-started").remove();
}

main();
