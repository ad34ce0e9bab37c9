import { build } from "esbuild";

/**
 * Imports a TypeScript module of this project into a script. `leftOut` lists lazily loaded modules that need no
 * bundling.
 */
export async function importSource(path, leftOut = []) {
  const prelude = `import { createRequire as requireFrom } from "node:module"; const require = requireFrom(${JSON.stringify(import.meta.url)});`;
  const { outputFiles } = await build({
    entryPoints: [path],
    bundle: true,
    write: false,
    format: "esm",
    platform: "node",
    external: ["libsql", "esbuild", ...leftOut],
    banner: { js: prelude },
    define: { BUILD: '{"version":"","id":""}' },
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString("base64")}`);
}
