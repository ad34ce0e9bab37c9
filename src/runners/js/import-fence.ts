import { readdirSync } from "node:fs";
import { dirname, extname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { Loader, OnLoadArgs, OnLoadResult, OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import { SkillcellError } from "../../contract/errors.js";
import { MB } from "../../contract/units.js";
import { readBounded, reasonOf, sha256 } from "../../disk/files.js";
import { isInside, toPosix } from "../../disk/paths.js";
import { hashBorrowed } from "../../packages/snapshot.js";
import { readVerified } from "../../packages/verified-file.js";
import { holdsSecrets } from "../../policy/secret-links.js";
import { looksSecret } from "../../policy/sensitive-paths.js";
import { BUILTIN_NAMESPACE, classifyImport, loadPure, resolvePure } from "./builtins.js";
import { packageClosure, withOwnPlace } from "./node-target.js";

/** The places that a bundle's code may come from. All are real paths. */
export interface BundleSources {
  folder: string;
  /** The verified hashes of the folder's files. */
  files: Map<string, string>;
  workspace: string;
  /** The project's `node_modules`, for a workspace skill. */
  project?: string;
  declared: string[];
  /** "cell" targets a cell. "esm" and "cjs" target Node in a jail. */
  format: "cell" | "esm" | "cjs";
  /** Where the declared packages are installed. Without it they are left out of the bundle. */
  installed?: string;
}

const MAX_SOURCE_BYTES = 64 * MB;
const LOADERS: Record<string, Loader> = {
  ".ts": "ts",
  ".mts": "ts",
  ".cts": "ts",
  ".tsx": "tsx",
  ".jsx": "jsx",
  ".json": "json",
};
const SCRIPT = /^$|^\.[cm]?js$/;
const OURS = { isOurs: true };

function packageOf(path: string): string | undefined {
  return /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(path)?.[0];
}

function refusal(error: SkillcellError): OnResolveResult & OnLoadResult {
  return { errors: [{ text: error.message, detail: error }] };
}

/**
 * Returns errors as results. esbuild reports a thrown error at the plugin's code, and a returned one at the skill's
 * import.
 */
async function orRefusal<Answer>(
  path: string,
  work: () => Answer | Promise<Answer>,
): Promise<Answer | ReturnType<typeof refusal>> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof SkillcellError) return refusal(error);
    return refusal(new SkillcellError("incompatible", `Cannot bundle \`${path}\`: ${reasonOf(error)}.`));
  }
}

/** A property of any object, read directly or by destructuring. A namesake matches too, such as a regular expression's `exec`. */
const CONTEXT_USE = /\.\s*(fs|exec)\b|\[["'`](fs|exec)["'`]\]|[{,]\s{0,80}(fs|exec)\s{0,80}[,}:=]/g;

function outside(path: string): OnResolveResult {
  const hint =
    "Move the file into the skill's folder, or read it with `context.fs`. List a package under `dependencies`.";
  const message = `The skill may not import \`${path}\`: it is outside the skill's folder, or the importing package.`;
  return refusal(new SkillcellError("permission_denied", message, { hint, details: { resource: path } }));
}

/**
 * The bundler runs on the host, where an import is a file read. This plugin confines those reads to `BundleSources`.
 */
export class ImportFence implements Plugin {
  readonly name = "skillcell";
  /** The bundled files of the workspace that look like secrets. */
  readonly secrets: string[] = [];
  /** Which of `context.fs` and `context.exec` the skill's own files may use. */
  readonly contextUses = new Set<string>();
  /** The bundled files of the project, with their hashes. */
  readonly #borrowed: Record<string, string>;
  readonly #hostImports: Set<string>;
  readonly #sources: BundleSources;

  constructor(sources: BundleSources, borrowed: Record<string, string>, hostImports: Set<string>) {
    this.#sources = sources;
    this.#borrowed = borrowed;
    this.#hostImports = hostImports;
  }

  readonly setup = (build: PluginBuild): void => {
    build.onResolve({ filter: /^import:/, namespace: BUILTIN_NAMESPACE }, ({ path }) => ({
      path,
      namespace: BUILTIN_NAMESPACE,
    }));
    build.onResolve({ filter: /.*/ }, (args) =>
      args.pluginData === OURS ? undefined : orRefusal(args.path, () => this.#resolve(build, args)),
    );
    build.onLoad({ filter: /.*/, namespace: BUILTIN_NAMESPACE }, ({ path }) => loadPure(path));
    build.onLoad({ filter: /.*/, namespace: "file" }, (args) => orRefusal(args.path, () => this.#load(args)));
  };

  #isOwn(path: string): boolean {
    return isInside(this.#sources.folder, path) && !packageOf(sep + relative(this.#sources.folder, path));
  }

  #rootOf(path: string): string | undefined {
    const { installed, folder, project } = this.#sources;
    return [installed, folder, project].find((root) => root !== undefined && isInside(root, path));
  }

  async #resolve(build: PluginBuild, args: OnResolveArgs): Promise<OnResolveResult | undefined> {
    const { path, importer, kind } = args;
    const { folder, project, declared, installed, format } = this.#sources;
    const find = (resolveDir: string) => build.resolve(path, { kind, importer, resolveDir, pluginData: OURS });
    const isOwn = kind === "entry-point" || this.#isOwn(importer);
    const builtin = classifyImport(path);
    if (builtin && format !== "cell") return { path, external: true };
    if (builtin === "pure") return resolvePure(args);
    if (builtin === "host" && isOwn) {
      this.#hostImports.add(path);
      return { path, external: true };
    }
    if (/^[a-z][a-z0-9+.-]+:/i.test(path) && !builtin) return outside(path);

    if (/^\.\.?(?:[\\/]|$)/.test(path) || isAbsolute(path)) {
      const boundary = isOwn ? folder : (packageOf(importer) ?? dirname(importer));
      if (!isInside(boundary, resolve(args.resolveDir, path))) return outside(path);
      const found = await find(args.resolveDir);
      if (found.namespace === "file" && !isInside(boundary, found.path)) return outside(path);
      return format !== "cell" && found.path.endsWith(".node") ? this.#inPlace(found.path, kind) : undefined;
    }

    if (path.split(/[\\/]/).includes("..")) return outside(path);
    const isDeclared = isOwn && declared.some((name) => path === name || path.startsWith(`${name}/`));
    if (isDeclared && !installed) return { path, external: true };
    const starts = isDeclared
      ? [installed as string]
      : [args.resolveDir, ...(isOwn && project ? [dirname(project)] : [])];
    let isElsewhere = false;
    for (const start of starts) {
      const found = await find(start);
      if (found.errors.length > 0) continue;
      // An empty namespace marks a module that a package's `browser` field switches off.
      if (found.namespace !== "file") return undefined;
      if (this.#rootOf(found.path) && format !== "cell" && !this.#isOwn(found.path))
        return this.#inPlace(found.path, kind);
      if (this.#rootOf(found.path)) return { path: found.path, sideEffects: found.sideEffects };
      isElsewhere = true;
    }
    // An unresolved import is left to esbuild, which defers the failure of a `require` inside a `try` to run time.
    return isElsewhere ? { errors: [{ text: `Could not resolve "${path}"` }] } : undefined;
  }

  /** Leaves a file for Node to load. Every file of a project's package then counts toward the skill's identity. */
  #inPlace(path: string, kind: OnResolveArgs["kind"]): OnResolveResult {
    const { project } = this.#sources;
    for (const each of project && this.#rootOf(path) === project
      ? packageClosure(packageOf(path) ?? dirname(path), project)
      : []) {
      const inner = readdirSync(each, { recursive: true, withFileTypes: true }).filter(
        (item) => item.isFile() || item.isDirectory(),
      );
      for (const file of [each, ...inner.map((item) => join(item.parentPath, item.name))])
        this.#borrowed[file] ??= hashBorrowed(file);
    }
    return {
      path: kind.startsWith("require") || this.#sources.format === "cjs" ? path : pathToFileURL(path).href,
      external: true,
    };
  }

  #load({ path, with: attributes }: OnLoadArgs): OnLoadResult {
    const { folder, files, workspace, installed } = this.#sources;
    const root = this.#rootOf(path);
    const name = toPosix(relative(folder, path));
    const isSecret = root !== installed && isInside(workspace, path) && holdsSecrets(workspace, path);
    const isUsersSecret = root !== installed && isInside(folder, workspace) && (isSecret || looksSecret(name));
    if (!root || (root === folder && !files.has(name)) || isUsersSecret) return outside(path);
    if (isSecret) this.secrets.push(path);
    // As code, a file such as `.env` would be quoted in a syntax error.
    const extension = extname(path) || (isSecret ? ".txt" : "");
    if (extension === ".node") {
      return refusal(
        new SkillcellError("incompatible", `\`${path}\` is a native addon, which a cell cannot load.`, {
          hint: JAIL_HINT,
        }),
      );
    }
    const bytes =
      root === folder
        ? readVerified(join(folder, name), files.get(name), MAX_SOURCE_BYTES)
        : readBounded(path, MAX_SOURCE_BYTES);
    if (root !== folder && root !== installed) this.#borrowed[path] = sha256(bytes);
    if (this.#isOwn(path) && (SCRIPT.test(extension) || extension in LOADERS))
      for (const [, ...names] of bytes.toString().matchAll(CONTEXT_USE)) this.contextUses.add(names.join(""));
    if (attributes.type === "bytes" || (extension === ".wasm" && !attributes.type))
      return { contents: bytes, loader: "binary" };
    const loader =
      attributes.type === "text" ? "text" : (LOADERS[extension] ?? (SCRIPT.test(extension) ? "js" : "text"));
    if (loader === "text" || loader === "json") return { contents: bytes, loader };
    // A final `sourceMappingURL` is appended, because esbuild would read any file that the source's own comment names.
    const source = this.#sources.format === "cell" ? bytes : Buffer.from(withOwnPlace(bytes, path));
    return { contents: Buffer.concat([source, Buffer.from("\n//# sourceMappingURL=none:\n")]), loader };
  }
}

export const JAIL_HINT = "Set `isolation: jail` in the manifest, to run the skill under Node in a jail.";
