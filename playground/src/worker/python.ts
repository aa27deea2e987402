// Pyodide with the package and its glue installed. The worker uses it, and so does the build.
import { instance } from "@viz-js/viz";
import type { PyodideAPI } from "pyodide";

export interface Python {
  /** Adds NumPy. */
  install(wheel: Uint8Array): void;
  /** A request and its reply are JSON. Only a crash of the runtime throws. */
  answer(request: string, show: (printed: string) => void): string;
}

type Warn = (message: string, line?: number) => void;

/** `onSlow` hears of a run that is taking long, while it goes on. */
export async function prepare(
  pyodide: PyodideAPI,
  packages: Uint8Array,
  onSlow: Warn = () => {},
): Promise<Python> {
  const graphviz = await instance();
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  const unpack = (wheel: Uint8Array) => {
    pyodide.unpackArchive(new Uint8Array(wheel), "zip", { extractDir });
    pyodide.runPython("import importlib; importlib.invalidate_caches()");
  };
  const install = (wheel: Uint8Array) => {
    unpack(wheel);
    pyodide.runPython("import numpy"); // now, so that it takes none of a run's time
  };
  unpack(packages);
  pyodide.setStdin({ error: true });
  const serving = pyodide.pyimport("playground_glue.serving");
  serving.start(
    (source: string, format: string, engine: string) => graphviz.renderString(source, { format, engine }),
    onSlow,
  );
  return { install, answer: serving.answer };
}
