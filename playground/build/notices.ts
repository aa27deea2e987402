// The licences of what the site contains, which a host passes on to every visitor.
import { readdirSync, readFileSync } from "node:fs";

/** What is compiled into a package, or comes with no text of its licence, and its files in licences/. */
const INSIDE = {
  "Pyodide (MPL-2.0). Its source is at https://github.com/pyodide/pyodide": ["mpl-2.0"],
  "CPython (PSF-2.0), inside Pyodide": ["cpython"],
  "Viz.js (MIT)": ["viz-js"],
  "Graphviz (Eclipse Public License), inside Viz.js. Its source is at https://graphviz.org": [
    "epl-1.0",
    "epl-2.0",
  ],
  "Expat (MIT), inside Viz.js": ["expat"],
  "The wheels of NumPy, graphviz and tqdm keep their licences inside their archives.": [],
};

export function notices(): string {
  const locked: Record<string, { dev?: boolean; version: string; license: string }> = JSON.parse(
    readFileSync("package-lock.json", "utf8"),
  ).packages;
  const parts = Object.entries(locked)
    .filter(([folder, { dev }]) => folder && !dev && !folder.includes("typescript"))
    .map(([folder, { version, license }]) => {
      const texts = readdirSync(folder).filter((file) => /^licen[sc]e/i.test(file));
      const heading = `${folder.replace("node_modules/", "")} ${version} (${license})`;
      return [heading, ...texts.map((file) => readFileSync(`${folder}/${file}`, "utf8"))].join("\n\n");
    });
  const inside = Object.entries(INSIDE).map(([heading, names]) =>
    [heading, ...names.map((name) => readFileSync(`licences/${name}.txt`, "utf8"))].join("\n\n"),
  );
  return [`micrograd-lab\n\n${readFileSync("../LICENSE", "utf8")}`, ...inside, ...parts].join("\n\n----\n\n");
}
