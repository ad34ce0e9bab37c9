import { isBuiltin } from "node:module";
import type { OnLoadResult, OnResolveArgs, OnResolveResult } from "esbuild";

/** Node's modules that only compute. A cell has them all. */
const PURE = new Set([
  ...["assert", "async_hooks", "buffer", "crypto", "events", "path", "perf_hooks", "punycode", "querystring"],
  ...["stream", "string_decoder", "timers", "url", "util", "zlib"],
]);

/** A cell provides these modules as globals. */
const GLOBALS: Record<string, string> = {
  process: "globalThis.process",
  console: "globalThis.console",
};

/** Routes `randomUUID` and `randomBytes` through the global `crypto`, so that the journal records their values. */
const JOURNALED_CRYPTO = `
import real from "node:crypto";
export * from "node:crypto";
export const randomUUID = () => crypto.randomUUID();
export function randomBytes(size, callback) {
  const bytes = real.randomBytes(size);
  for (let at = 0; at < size; at += 65536) crypto.getRandomValues(bytes.subarray(at, at + 65536));
  return callback ? queueMicrotask(() => callback(null, bytes)) : bytes;
}
export default Object.create(real, { randomUUID: { value: randomUUID, enumerable: true }, randomBytes: { value: randomBytes, enumerable: true } });`;

export const BUILTIN_NAMESPACE = "skillcell-builtin";

export function classifyImport(path: string): "pure" | "host" | undefined {
  if (!path.startsWith("node:") && !isBuiltin(path)) return undefined;
  const [name = ""] = path.replace(/^node:/, "").split("/");
  return PURE.has(name) || Object.hasOwn(GLOBALS, name) ? "pure" : "host";
}

/**
 * A bundle is an ES module, which cannot `require`. So a required built-in resolves to a wrapper module that imports
 * it.
 */
export function resolvePure({ path, kind, namespace }: OnResolveArgs): OnResolveResult {
  const name = path.replace(/^node:/, "");
  if (Object.hasOwn(GLOBALS, name) || kind === "require-call")
    return { path: `require:${name}`, namespace: BUILTIN_NAMESPACE };
  return name === "crypto" && namespace !== BUILTIN_NAMESPACE
    ? { path: "import:crypto", namespace: BUILTIN_NAMESPACE }
    : { path: `node:${name}`, external: true };
}

export function loadPure(path: string): OnLoadResult {
  const [how, name = ""] = path.split(":");
  if (path === "import:crypto") return { contents: JOURNALED_CRYPTO };
  if (how === "import") return { contents: `export { default } from ${JSON.stringify(`node:${name}`)};` };
  return { contents: `module.exports = ${GLOBALS[name] ?? `require(${JSON.stringify(`import:${name}`)}).default`};` };
}
