import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";

const CACHE = "node_modules/.cache/skillcell-console";

/** The console takes its values from `src/contract/`, and only types from the rest. */
function sourceHash() {
  const files = ["console", "src/contract"].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).flatMap((name) => (/\.\w+$/.test(name) ? [join(folder, name)] : [])),
  );
  const hash = createHash("sha256");
  for (const file of [...files.sort(), "package.json", "scripts/console/build.mjs"])
    hash.update(file).update(readFileSync(file));
  return hash.digest("hex").slice(0, 16);
}

async function buildInto(folder) {
  // Vite would otherwise take `test` or `development` from the shell, and build React for debugging.
  process.env.NODE_ENV = "production";
  const { output } = await (await import("vite")).build({
    configFile: false,
    root: "console",
    base: "/console/",
    logLevel: "warn",
    build: {
      outDir: resolve(folder, "files"),
      emptyOutDir: true,
      // The page's policy allows no `data:` URL.
      assetsInlineLimit: 0,
      modulePreload: { polyfill: false },
      reportCompressedSize: false,
      rolldownOptions: { onwarn: (warning, warn) => warning.code === "MODULE_LEVEL_DIRECTIVE" || warn(warning) },
    },
  });
  const modules = output.flatMap(({ moduleIds, originalFileNames }) => moduleIds ?? originalFileNames);
  const paths = modules.filter((id) => !id.includes("\0")).map((id) => relative(".", resolve("console", id)));
  writeFileSync(join(folder, "modules.json"), JSON.stringify(paths.map((path) => path.replaceAll("\\", "/"))));
}

/** Writes `dist/console/`, and returns the source files that went into it. */
export async function buildConsole(mayReuse) {
  const folder = join(CACHE, sourceHash());
  if (!mayReuse || !existsSync(join(folder, "modules.json"))) {
    rmSync(CACHE, { recursive: true, force: true });
    await buildInto(folder);
  }
  cpSync(join(folder, "files"), "dist/console", { recursive: true });
  return JSON.parse(readFileSync(join(folder, "modules.json"), "utf8"));
}
