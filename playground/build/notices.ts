// The licences of what the site contains, which a host passes on to every visitor.
import { readdirSync, readFileSync } from "node:fs";

const INSIDE = `Pyodide (MPL-2.0, https://github.com/pyodide/pyodide) contains CPython (PSF-2.0).
@viz-js/viz contains Graphviz (EPL, https://graphviz.org) and Expat (MIT).
The wheels of NumPy, graphviz and tqdm keep their licences inside their archives.`;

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
  return [`micrograd-lab\n\n${readFileSync("../LICENSE", "utf8")}`, INSIDE, ...parts].join("\n\n----\n\n");
}
