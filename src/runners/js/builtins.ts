import { isBuiltin } from "node:module";
import type { OnLoadResult, OnResolveArgs, OnResolveResult } from "esbuild";

/** Node's modules that only compute. A cell has them all. */
const PURE = new Set([
  ...["assert", "async_hooks", "buffer", "crypto", "events", "path", "perf_hooks", "punycode", "querystring"],
  ...["stream", "string_decoder", "timers", "url", "util", "zlib"],
]);

/** A cell's own versions of these are globals. */
const GLOBALS: Record<string, string> = {
  process: "globalThis.process",
  console: "globalThis.console",
};

export const BUILTIN_NAMESPACE = "skillcell-builtin";

export function classifyImport(path: string): "pure" | "host" | undefined {
  if (!path.startsWith("node:") && !isBuiltin(path)) return undefined;
  const [name = ""] = path.replace(/^node:/, "").split("/");
  return PURE.has(name) || Object.hasOwn(GLOBALS, name) ? "pure" : "host";
}

/** A bundle is an ES module, which cannot `require`. So a required module goes through one that imports it. */
export function resolvePure({ path, kind }: OnResolveArgs): OnResolveResult {
  const name = path.replace(/^node:/, "");
  if (Object.hasOwn(GLOBALS, name) || kind === "require-call")
    return { path: `require:${name}`, namespace: BUILTIN_NAMESPACE };
  return { path: `node:${name}`, external: true };
}

export function loadPure(path: string): OnLoadResult {
  const [how, name = ""] = path.split(":");
  if (how === "import") return { contents: `export { default } from ${JSON.stringify(`node:${name}`)};` };
  return { contents: `module.exports = ${GLOBALS[name] ?? `require(${JSON.stringify(`import:${name}`)}).default`};` };
}
