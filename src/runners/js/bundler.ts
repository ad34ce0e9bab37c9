import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import type * as Esbuild from "esbuild";
import type { Cancellation } from "../../contract/cancellation.js";
import { SkillcellError } from "../../contract/errors.js";
import { classifyImport } from "./builtins.js";
import { type BundleSources, ImportFence, JAIL_HINT } from "./import-fence.js";
import { nodeOptions } from "./node-target.js";

export interface Bundle {
  code: string;
  /** The source map, with paths relative to the skill's folder. */
  map: string;
  /** The project's files in the bundle, with their hashes. */
  borrowed: Record<string, string>;
  format: BundleSources["format"];
  /** Why a cell cannot run the bundle, if its code shows a reason. */
  needsNode?: string;
  hasExports: boolean;
  /** The workspace's files in the bundle that look like secrets. */
  secrets: string[];
  isCommonJs: boolean;
  /** Which of `context.fs` and `context.exec` the skill's own files may use. */
  contextUses: string[];
}

const BUNDLE_MS = 60_000;

/**
 * Loads a separate copy of esbuild with its own process, so that stopping it cannot affect an embedding program's
 * esbuild.
 */
function privateEsbuild(): typeof Esbuild {
  const require = createRequire(import.meta.url);
  const path = require.resolve("esbuild");
  const shared = require.cache[path];
  delete require.cache[path];
  const esbuild: typeof Esbuild = require(path);
  if (shared) require.cache[path] = shared;
  else delete require.cache[path];
  return esbuild;
}

function buildError({ text, location, detail }: Esbuild.Message, folder: string): SkillcellError {
  const file = location && resolve(folder, location.file);
  const place = location ? `${file}:${location.line}:${location.column + 1}: ` : "";
  const details = location ? { file, line: location.line } : {};
  if (detail instanceof SkillcellError) {
    return new SkillcellError(detail.code, place + detail.message, {
      ...detail,
      details: { ...detail.details, ...details },
    });
  }
  const [, missing] = /^Could not resolve "([^./].*)"$/.exec(text) ?? [];
  if (missing && classifyImport(missing) === "host") {
    return new SkillcellError(
      "incompatible",
      `${place}A dependency imports \`${missing}\`, which a cell does not have.`,
      { hint: JAIL_HINT, details },
    );
  }
  if (missing) {
    const hint = "List its package under `dependencies` in the manifest.";
    return new SkillcellError("requirement_missing", `${place}Cannot find the package \`${missing}\`.`, {
      hint,
      details,
    });
  }
  return new SkillcellError("skill_failed", `${place}${text}`, { hint: "The skill's code does not compile.", details });
}

export async function bundle(entry: string, sources: BundleSources, cancellation: Cancellation): Promise<Bundle> {
  const { format, folder } = sources;
  const borrowed: Bundle["borrowed"] = {};
  const hostImports = new Set<string>();
  const whyNode = () => Array.from(hostImports, (path) => `imports \`${path}\``)[0];
  const esbuild = privateEsbuild();
  const { name, setup, secrets, contextUses } = new ImportFence(sources, borrowed, hostImports);
  const found = () => ({ borrowed, format, secrets, contextUses: [...contextUses] });
  const tooLong = new SkillcellError("timeout", "The skill's code took more than a minute to bundle.");
  const timer = setTimeout(() => cancellation.cancel(tooLong), BUNDLE_MS);
  try {
    const building = esbuild.build({
      entryPoints: [`./${entry}`],
      absWorkingDir: sources.folder,
      outfile: "bundle.js",
      write: false,
      bundle: true,
      format: "esm",
      platform: "browser",
      conditions: ["worker", "module"],
      target: "es2024",
      charset: "utf8",
      sourcemap: "external",
      sourcesContent: false,
      metafile: true,
      legalComments: "none",
      logLevel: "silent",
      // A `tsconfig.json` could name files anywhere, and esbuild would fix `NODE_ENV` for a browser.
      tsconfigRaw: "{}",
      define: { "process.env.NODE_ENV": "process.env.NODE_ENV" },
      plugins: [{ name, setup }],
      ...(format !== "cell" && nodeOptions(format, resolve(folder, entry))),
    });
    const { outputFiles, metafile } = await cancellation.race(building);
    const textOf = (suffix: string) => outputFiles.find(({ path }) => path.endsWith(suffix))?.text ?? "";
    const isCommonJs = metafile.inputs[entry]?.format === "cjs" || /\.c[jt]s$/.test(entry);
    const hasExports = isCommonJs
      ? /\bexports\b|\bexport\b/.test(readFileSync(resolve(folder, entry), "utf8"))
      : (metafile.outputs["bundle.js"]?.exports.length ?? 0) > 0;
    const needsNode = whyNode() ?? (hasExports ? undefined : "exports nothing");
    return { code: textOf(".js"), map: textOf(".map"), needsNode, hasExports, isCommonJs, ...found() };
  } catch (error) {
    const needsNode = format === "cell" && whyNode();
    // Code that does not bundle for a cell may still bundle for Node.
    if (needsNode) return { code: "", map: "", needsNode, hasExports: true, isCommonJs: false, ...found() };
    const messages = (error as Partial<Esbuild.BuildFailure>).errors ?? [];
    const first = messages.find(({ detail }) => detail instanceof SkillcellError) ?? messages[0];
    throw first ? buildError(first, sources.folder) : error;
  } finally {
    clearTimeout(timer);
    await esbuild.stop();
  }
}
