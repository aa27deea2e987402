// What build/site.ts writes into the scripts.
declare const SITE: import("../build/site.ts").Site;
declare const LOCK_FILE: string;

declare module "*.css";
declare module "pyodide/pyodide.asm.mjs" {
  const create: NonNullable<import("pyodide").PyodideConfig["createPyodideModule"]>;
  export default create;
}
