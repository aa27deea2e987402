// Runs the examples in the browser's own Python, so that the page has something to show at once.
import { loadPyodide } from "pyodide";
import { BUILD_GOAL, GRAPH_EXAMPLES } from "../src/examples.ts";
import { TRAIN_EXAMPLES } from "../src/train/examples.ts";
import { startRequest } from "../src/train/requests.ts";
import { prepare } from "../src/worker/python.ts";
import { lesson } from "./lesson.ts";

export interface Rehearsed {
  result: unknown;
  printed: string;
}

export async function rehearse(packages: Uint8Array, numpy: Uint8Array) {
  const pyodide = await loadPyodide();
  const python = await prepare(pyodide, packages);
  const ask = (name: string, request: object): Rehearsed => {
    let printed = "";
    const reply = python.answer(JSON.stringify([name, request]), (text) => {
      printed += text;
    });
    const { result } = JSON.parse(reply);
    if (!result || result.error || result.failure) throw new Error(`An example failed: ${reply}`);
    return { result, printed };
  };
  const results: Record<string, Rehearsed> = {};
  const rehearseGraphs = (withNumPy: boolean) => {
    for (const { id, draft, needsNumPy = false } of GRAPH_EXAMPLES) {
      if (needsNumPy !== withNumPy) continue;
      results[`graph/${id}`] = ask("graph_view.run", draft);
      results[`graph/${id}/narrow`] = ask("graph_view.run", { ...draft, narrow: true });
    }
  };
  rehearseGraphs(false);
  const { setup, stages } = lesson();
  const finished = { setup, earlier: stages.map(({ solution }) => solution), ...BUILD_GOAL.draft };
  results[`build/${BUILD_GOAL.id}`] = ask("build_view.run", finished);
  python.install(numpy);
  rehearseGraphs(true);
  const [{ id, draft }] = TRAIN_EXAMPLES;
  results[`train/${id}`] = ask("train_view.start", startRequest(draft));
  const player = pyodide.pyimport("micrograd.viz.playing");
  return { results, playerScript: String(player.script()), graphStyle: String(player.asset("graph.css")) };
}
