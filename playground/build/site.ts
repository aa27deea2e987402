// Writes dist/. With --serve, it then serves it.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { deflateRawSync, gzipSync } from "node:zlib";
import { type BuildOptions, build, context } from "esbuild";
import { lesson } from "./lesson.ts";
import { notices } from "./notices.ts";
import { archives } from "./packages.ts";
import { rehearse } from "./rehearsal.ts";

const digest = (content: string | Uint8Array) => createHash("sha256").update(content);

/** The name follows the content, so that no cache can mix two versions of the site. */
function publish(name: string, content: string | Uint8Array) {
  const url = name.replace(".", `-${digest(content).digest("hex").slice(0, 10)}.`);
  writeFileSync(`dist/${url}`, content);
  return url;
}

/** The page inflates it, so the host need not compress. A host would meddle with a ".gz". */
function packed(name: string, content: string | Uint8Array) {
  const bytes = gzipSync(content, { level: 9 });
  return { url: publish(`${name}.bin`, bytes), size: bytes.length };
}

async function bundle(entry: string, options: BuildOptions = {}) {
  const settings = { bundle: true, minify: true, target: "es2022", charset: "utf8" } as const;
  const { outputFiles } = await build({ entryPoints: [entry], ...settings, ...options, write: false });
  return outputFiles.map(({ text }) => text).join("");
}

/** A document that can run its own script, and can load nothing. */
function frame(title: string, script: string, { scripts = "", rest = "", style = "" }) {
  const hash = digest(script).digest("base64");
  const policy = `default-src 'none'; form-action 'none'; script-src 'sha256-${hash}' ${scripts}; ${rest}`;
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>${title}</title>
${style && `<style>${style}</style>`}<body><!--saved--><script>${script}</script></html>
`;
}

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
const { info } = JSON.parse(readFileSync("node_modules/pyodide/pyodide-lock.json", "utf8"));
const { stdlib, packages, numpy } = archives(info);
const { results, playerScript, graphStyle } = await rehearse(packages, numpy);

const worker = await bundle("src/worker/worker.ts", {
  external: ["node:*", "ws"],
  minifyIdentifiers: false, // Pyodide finds some of its functions by name
  minify: false,
  minifyWhitespace: true,
  define: {
    LOCK_FILE: JSON.stringify(JSON.stringify({ info, packages: {} })),
    "import.meta.url": '"memory:/"',
  },
});
const sandbox = frame("Python", await bundle("src/frames/sandbox.ts"), {
  scripts: "'unsafe-eval'",
  rest: "worker-src data:",
});
const player = frame("Backpropagation", playerScript + (await bundle("src/frames/player.ts")), {
  rest: "style-src 'unsafe-inline'",
  style: await bundle("src/frames/player.css"),
});

const site = {
  files: {
    worker: packed("worker", worker),
    wasm: packed("python", readFileSync("node_modules/pyodide/pyodide.asm.wasm")),
    stdlib: packed("stdlib", stdlib),
    packages: packed("micrograd", packages),
    numpy: packed("numpy", numpy),
  },
  sandbox: publish("sandbox.html", sandbox),
  player: publish("player.html", player),
  lesson: lesson(),
  results: Object.fromEntries(
    Object.entries(results).map(([key, x]) => [key, deflateRawSync(JSON.stringify(x)).toString("base64")]),
  ),
  graphStyle,
};
export type Site = typeof site;

// Not a module, which a browser refuses if the host calls it text/plain, as some do.
const script = await bundle("src/main.ts", { format: "iife", define: { SITE: JSON.stringify(site) } });
const page = readFileSync("src/index.html", "utf8")
  .replace("<!--train.html-->", () => readFileSync("src/train.html", "utf8"))
  .replace("main.ts", publish("page.js", script))
  .replace("style.css", publish("page.css", await bundle("src/style.css", { target: "safari16.4" })));
writeFileSync("dist/index.html", page);
writeFileSync("dist/notices.txt", `\uFEFF${notices()}`); // few hosts name a text file's encoding
console.log("Wrote dist/.");

if (process.argv.includes("--serve")) {
  const { port } = await (await context({})).serve({ servedir: "dist", host: "127.0.0.1" });
  console.log(`The playground is at http://127.0.0.1:${port}/. Ctrl+C stops it.`);
}
