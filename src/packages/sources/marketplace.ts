import { posix } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { MB } from "../../contract/units.js";
import { jsonObjectOf } from "./json-object.js";
import { isLocal } from "./kinds.js";
import { parseSource } from "./parse.js";
import type { LeftOut, Source, SourceRequest } from "./source.js";
import type { TreeWalker } from "./tree.js";

/*
 * Reads the plugins of a source, in Claude Code's format: https://code.claude.com/docs/en/plugin-marketplaces. Copilot,
 * Codex and Cursor keep nearly the same files in folders of their own. A plugin is only a way to choose skills here.
 */

const MARKETPLACES = [".claude-plugin", ".github/plugin", ".agents/plugins", ".cursor-plugin"];
const MANIFESTS = [".claude-plugin", ".github/plugin", ".codex-plugin", ".cursor-plugin"];
/** What a plugin can hold beside skills: the key that declares it, where it is by default, and its name in messages. */
const OTHER_PARTS = [
  ["commands", "commands", "commands"],
  ["agents", "agents", "agents"],
  ["hooks", "hooks/hooks.json", "hooks"],
  ["mcpServers", ".mcp.json", "MCP servers"],
  ["lspServers", ".lsp.json", "language servers"],
  ["outputStyles", "output-styles", "output styles"],
] as const;

type Keys = Record<string, unknown>;

/** A plugin as a marketplace lists it. It has a `folder` of this source, a `request` for another, or a `problem`. */
export interface PluginEntry {
  name: string;
  keys: Keys;
  folder?: string;
  request?: SourceRequest;
  problem?: string;
}

export interface Marketplace {
  /** The path of the file that lists the plugins. */
  file: string;
  plugins: PluginEntry[];
  leftOut: LeftOut[];
}

async function readFirst(walker: TreeWalker, paths: string[]): Promise<[file: string, Keys] | undefined> {
  for (const file of paths) {
    const path = walker.follow(file);
    const item = typeof path === "string" ? walker.tree.items.get(path) : undefined;
    if (!item) continue;
    if (item.size > 16 * MB) throw new SkillcellError("invalid_manifest", `\`${file}\` is larger than 16MB.`);
    const [bytes] = (await walker.tree.read([path as string])) as [Buffer];
    return [file, jsonObjectOf(bytes, `\`${file}\``, "invalid_manifest", "Tell the source's author.")];
  }
  return undefined;
}

const joined = (...paths: string[]): string =>
  posix.join(".", ...paths.map((path) => path.trim().replaceAll("\\", "/"))).replace(/^\.(?:\/|$)|\/$/g, "");
const textOf = (value: unknown): string | undefined => (typeof value === "string" && value.trim()) || undefined;

/** Turns a plugin's `source` object into what a user could have typed for it. */
function requestOf(keys: Keys, marketplace: Source): SourceRequest {
  const refuse = (message: string) => new SkillcellError("invalid_manifest", message);
  const wrong = ["repo", "url", "path", "ref", "sha", "package", "version", "registry"].find(
    (key) => typeof (keys[key] ?? "") !== "string",
  );
  if (wrong) throw refuse(`its \`${wrong}\` is not text`);
  const [kind, version, path] = [keys.source, textOf(keys.version), joined(textOf(keys.path) ?? "")];
  // A `sha` pins the plugin, so it wins over a `ref`.
  const ref = textOf(keys.sha) ?? textOf(keys.ref);
  const isGit = kind === "github" || kind === "url" || kind === "git-subdir" || kind === "git";
  if (!isGit && kind !== "npm") throw refuse(`Skillcell does not read a source of the kind ${JSON.stringify(kind)}`);
  const place = textOf(isGit ? (keys.repo ?? keys.url) : keys.package);
  if (place === undefined) throw refuse("its source names no repository or package");
  // The `#` makes any address read as a repository, and never as a site.
  const typed = isGit ? `${place}#${ref ?? ""}` : `npm:${place}${version ? `@${version}` : ""}`;
  const request = parseSource(typed, "/", "/", textOf(keys.registry));
  const { source } = request;
  if (source.type !== (isGit ? "git" : "npm") || (isLocal(source) && !isLocal(marketplace)))
    throw refuse(`\`${source.location}\` is not a remote repository`);
  // The text has no ref, because the marketplace may move that.
  const text = isGit ? request.text.replace(/#.*/, "") : `npm:${source.location}`;
  return { ...request, text, source: { ...source, path: path || source.path } };
}

function placeOf(walker: TreeWalker, source: unknown, start: string, pluginRoot: string): Partial<PluginEntry> {
  const written = textOf(isRecord(source) && source.source === "local" ? source.path : source);
  if (written !== undefined) {
    // Marketplaces disagree on whether `pluginRoot` also applies to a path that starts with `./`.
    const paths = [joined(start, pluginRoot, written), joined(start, written)];
    if (/^\.(?:\/|$)/.test(written) && walker.folders.has(paths[1] as string)) paths.reverse();
    const folder = paths.map((path) => walker.follow(path)).find((each) => walker.folders.has(each as string));
    if (typeof folder === "string") return { folder };
    const { problem = "the source has no such folder" } = walker.tree.items.get(paths[0] as string) ?? {};
    return { problem: `it is at \`${written}\`, and ${problem}` };
  }
  if (!isRecord(source)) return { problem: "it has no `source`" };
  try {
    return { request: requestOf(source, walker.tree.source) };
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    return { problem: error.message.replace(/\.$/, "") };
  }
}

/** Reads the marketplace in a folder. A plugin with no marketplace is read as one that lists only itself. */
export async function readMarketplace(walker: TreeWalker, start: string): Promise<Marketplace | undefined> {
  const inEach = (folders: string[], name: string) => folders.map((folder) => joined(start, folder, name));
  const [file, keys] = (await readFirst(walker, inEach(MARKETPLACES, "marketplace.json"))) ?? [];
  if (file === undefined || keys === undefined) {
    const [own, { name } = {} as Keys] = (await readFirst(walker, inEach(MANIFESTS, "plugin.json"))) ?? [];
    const plugins = [{ name: textOf(name) ?? "", keys: {}, folder: start }];
    return own !== undefined && textOf(name) ? { file: own, plugins, leftOut: [] } : undefined;
  }
  if (!Array.isArray(keys.plugins))
    throw new SkillcellError("invalid_manifest", `\`${file}\` has no list of \`plugins\`.`);
  const pluginRoot = textOf(isRecord(keys.metadata) && keys.metadata.pluginRoot) ?? "";
  const marketplace: Marketplace = { file, plugins: [], leftOut: [] };
  for (const [at, entry] of keys.plugins.entries()) {
    const name = textOf(isRecord(entry) && entry.name)?.normalize("NFC");
    if (name !== undefined && !marketplace.plugins.some((each) => each.name === name))
      marketplace.plugins.push({ name, keys: entry, ...placeOf(walker, entry.source, start, pluginRoot) });
    else {
      const reason = name === undefined ? "it has no `name`" : `an earlier plugin is named \`${name}\` too`;
      marketplace.leftOut.push({ what: `Plugin ${at + 1} of \`${file}\``, reason });
    }
  }
  return marketplace;
}

/**
 * The folders in which a plugin has its skills, and the names of its other parts. `isShared` says that the plugin's folder
 * is the whole marketplace, where a list of `skills` is all that tells one plugin from another.
 */
export async function readPlugin(
  walker: TreeWalker,
  entry: Keys,
  folder: string,
  isShared: boolean,
): Promise<{ declared: string[]; folders: string[]; otherParts: string[] }> {
  const paths = [...MANIFESTS, ""].map((each) => joined(folder, each, "plugin.json"));
  const [, manifest = {}] = (await readFirst(walker, paths)) ?? [];
  const listOf = ({ skills }: Keys) => [skills ?? []].flat().map((path) => joined(folder, String(path)));
  const isListed = isShared && listOf(entry).length > 0;
  const declared = [...listOf(entry), ...(isListed ? [] : listOf(manifest))].map((path) =>
    path.replace(/(?:^|\/)skill\.md$/i, ""),
  );
  const byDefault = isListed ? [] : [isShared ? joined(folder, "skills") : folder];
  const otherParts = OTHER_PARTS.flatMap(([key, path, words]) =>
    (entry[key] ?? manifest[key]) || typeof walker.follow(joined(folder, path)) === "string" ? words : [],
  );
  return { declared, folders: [...declared, ...byDefault], otherParts };
}
