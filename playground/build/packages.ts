// The Python that the browser installs: this repository's, and the wheels in requirements.txt.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join, sep } from "node:path";
import { unzipSync, zipSync } from "fflate";

type Files = Record<string, Uint8Array>;
export interface Platform {
  python: string;
  abi_version: string;
}

function findPython(): string {
  const names = process.env.PYTHON ? [process.env.PYTHON] : ["python3", "python", "py"];
  const found = names.find((name) => spawnSync(name, ["-m", "pip", "--version"]).status === 0);
  if (found) return found;
  throw new Error(`The build needs Python with pip, and tried ${names.join(", ")}. Set PYTHON to its path.`);
}

/** The folder of wheels, which is fetched once for each requirements.txt. */
function download({ python, abi_version }: Platform): string {
  const digest = createHash("sha256").update(readFileSync("requirements.txt")).digest("hex");
  const [folder, partial] = [join(".cache", digest.slice(0, 12)), join(".cache", "partial")];
  if (existsSync(folder)) return folder;
  rmSync(partial, { recursive: true, force: true });
  const command = `-m pip download --quiet --no-deps --only-binary :all: -r requirements.txt -d ${partial}`;
  const target = `--python-version ${python} --platform pyemscripten_${abi_version}_wasm32`;
  const { status } = spawnSync(findPython(), `${command} ${target}`.split(" "), { stdio: "inherit" });
  if (status !== 0) throw new Error("pip could not fetch the wheels in requirements.txt.");
  renameSync(partial, folder);
  return folder;
}

const TERMINAL_ONLY = /^(__main__\.py|lessons\.py|demo[/\\])/;

function sources(parent: string, name: string): Files {
  const paths = readdirSync(join(parent, name), { recursive: true, encoding: "utf8" }).sort();
  const wanted = paths
    .filter((path) => /\.(py|js|css|html)$/.test(path) && !TERMINAL_ONLY.test(path))
    .map((path) => join(name, path));
  return Object.fromEntries(
    wanted.map((path) => [path.replaceAll(sep, "/"), readFileSync(join(parent, path))]),
  );
}

/** Stored, not deflated: the site compresses each archive whole, which makes it smaller. */
const archive = (files: Files) => zipSync(files, { level: 0, mtime: "2020-01-01" });

export function archives(platform: Platform) {
  const folder = download(platform);
  const wheel = (name: string): Files => {
    const file = readdirSync(folder).find((file) => file.startsWith(`${name}-`));
    const filter = ({ name }: { name: string }) => !/\/tests\/|\.(pyi|h|a)$/.test(name);
    return unzipSync(readFileSync(join(folder, `${file}`)), { filter });
  };
  // All but the pager, which help() uses, is for a terminal's prompt.
  const filter = ({ name }: { name: string }) => !/^_pyrepl\/(?!__init__|pager)./.test(name);
  const ours = { ...sources("..", "micrograd"), ...sources("python", "playground_glue") };
  return {
    stdlib: archive(unzipSync(readFileSync("node_modules/pyodide/python_stdlib.zip"), { filter })),
    packages: archive({ ...ours, ...wheel("graphviz") }),
    numpy: archive({ ...wheel("numpy"), ...wheel("tqdm") }),
  };
}
