// The Build view's stages, read from the tagged cells of the lesson's notebook.
import { readFileSync } from "node:fs";
import { marked } from "marked";
import type { Example } from "../src/examples.ts";

const NOTEBOOK = "../notebooks/02_build_your_own_engine.ipynb";

interface Cell {
  cell_type: string;
  source: string[];
  metadata: { tags?: string[] };
}

export interface Stage extends Example {
  /** Code that can stand in for the stage. */
  solution: string;
}

export function lesson(): { setup: string; stages: Stage[] } {
  const cells: Cell[] = JSON.parse(readFileSync(NOTEBOOK, "utf8")).cells;
  const found = (text: string | undefined, what: string) => {
    if (!text) throw new Error(`${NOTEBOOK} lacks ${what}.`);
    return text;
  };
  const tagged = (...tags: string[]) => {
    const cell = cells.find(({ metadata }) => tags.every((tag) => metadata.tags?.includes(tag)));
    return found(cell?.source.join(""), `a cell with the tags ${tags.join(" and ")}`);
  };
  const tags = new Set(cells.flatMap(({ metadata }) => metadata.tags ?? []));
  const stages = [...tags]
    .filter((tag) => tag.startsWith("stage-"))
    .map((id) => {
      const [heading, ...task] = tagged(id, "task").split("\n");
      const [starter, answer] = [tagged(id, "starter"), tagged(id, "solution")];
      const solution = found(/```python\n(.*?)```/s.exec(answer)?.[1], `code in the solution of ${id}`);
      const bindings = starter.match(/^(Stage\d+ = |import ).*/gm) ?? [];
      return {
        id,
        title: found(heading?.replace(/^#+ /, ""), `a heading for ${id}`),
        note: marked.parse([task.join("\n"), tagged(id, "hints")].join("\n\n"), { async: false }),
        answer: marked.parse(answer, { async: false }),
        draft: { code: `${starter}\n` },
        solution: [solution, ...bindings].join("\n"),
      };
    });
  const setup = cells.find(({ cell_type }) => cell_type === "code")?.source.join("");
  return { setup: found(setup, "a first code cell"), stages };
}
