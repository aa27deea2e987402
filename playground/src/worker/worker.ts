// Python's thread. It has no network, so the page hands it every file.
import { loadPyodide } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import { type Python, prepare } from "./python.ts";

export interface Boot {
  wasm: ArrayBuffer;
  stdlib: ArrayBuffer;
  packages: ArrayBuffer;
}
export type Order = { boot: Boot } | { install: ArrayBuffer } | { request: string };

async function boot({ wasm, stdlib, packages }: Boot, port: MessagePort): Promise<Python> {
  const realFetch = fetch;
  globalThis.fetch = async (url) =>
    String(url).endsWith(".wasm")
      ? new Response(wasm, { headers: { "Content-Type": "application/wasm" } })
      : new Response(stdlib);
  const pyodide = await loadPyodide({
    indexURL: "memory:/",
    lockFileContents: LOCK_FILE,
    createPyodideModule,
  });
  globalThis.fetch = realFetch;
  return prepare(pyodide, new Uint8Array(packages), (slow, line) => port.postMessage({ slow, line }));
}

self.onmessage = ({ ports: [port] }) => {
  if (!port) return;
  let python: Python;
  port.onmessage = async ({ data: order }: MessageEvent<Order>) => {
    try {
      let reply = "null";
      if ("boot" in order) python = await boot(order.boot, port);
      else if ("install" in order) python.install(new Uint8Array(order.install));
      else reply = python.answer(order.request, (printed) => port.postMessage({ printed }));
      port.postMessage({ reply });
    } catch (error) {
      port.postMessage({ crash: String(error) });
    }
  };
};
