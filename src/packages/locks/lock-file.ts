import { SkillcellError } from "../../contract/errors.js";
import type { Pins } from "../../contract/installation.js";
import { isRecord } from "../../contract/json.js";
import { nameProblem } from "../../contract/reference.js";
import { reasonOf } from "../../disk/files.js";
import { isServerDefinition } from "../sources/kinds/mcp.js";
import { SOURCE_KINDS } from "../sources/kinds.js";
import type { Source } from "../sources/source.js";
import { readIfPresent } from "./records.js";

const FORMAT_VERSION = 1;

/** One skill's entry in `skillcell.lock`, keyed by the name that the skill is installed under. */
export interface LockEntry {
  source: string;
  resolved: Source;
  /** The other sources that hold some of the skill's files, such as submodules. A policy applies to these too. */
  includes?: Source[];
  /** The plugin that the skill came with. */
  plugin?: string;
  /** For a plugin that lies outside its marketplace: the marketplace, which says what an update follows. */
  marketplace?: Source;
  /** The name in the skill's manifest, if the skill is installed under another. */
  name?: string;
  version: string;
  digest: string;
  /** The ids of the keys that signed the skill. */
  signers?: string[];
  /** The manifest's `uses`. Each of those skills has an entry of its own. */
  uses?: Record<string, string>;
  /** The pinned versions of each set of packages. The name of a Python set starts with `pypi: `. */
  dependencies?: Record<string, Pins>;
  /** The executable files. They are listed here because the digest leaves out file modes. */
  executables?: string[];
  agents?: string[];
  /** Set if the skill was installed only because another skill uses it. */
  indirect?: true;
  /** For an adopted MCP server, the entries in agents' configurations that were rewritten to start it. */
  adoptedFrom?: AdoptedEntry[];
}

/** What is needed to put back one entry of an agent's configuration. */
export interface AdoptedEntry {
  agent: string;
  /** From the workspace in a project's lock file, and absolute in the user's. */
  file: string;
  /** The keys that lead to the entry in that file. */
  path: string[];
  /** The keys that were replaced. `{{ env.NAME }}` stands for a value that moved to that variable of the entry. */
  keys: Record<string, unknown>;
  /** The names that were added to the entry's variables, and to its `env_vars`. */
  added?: string[];
}

function isAdoptedEntry(one: unknown): one is AdoptedEntry {
  if (!isRecord(one)) return false;
  const { agent, file, path, keys, added = [] } = one;
  return isRecord(keys) && [[agent, file], path, added].every(areTexts);
}

const areTexts = (list: unknown): boolean => Array.isArray(list) && list.every((each) => typeof each === "string");

export interface Lock {
  skills: Map<string, LockEntry>;
  /** `merged` means that the file has git's conflict markers, but both sides agree on every entry that they share. */
  state: "absent" | "whole" | "merged";
}

function isSource(source: unknown): boolean {
  if (!isRecord(source) || !Object.hasOwn(SOURCE_KINDS, String(source.type))) return false;
  return source.type !== "mcp" && areTexts([source.location, ...Object.values(source)]);
}

function isEntry(entry: unknown): entry is LockEntry {
  if (!isRecord(entry) || !isRecord(entry.resolved)) return false;
  const { source, resolved, name = "", version, digest, signers = [], uses = {}, agents = [] } = entry;
  const { dependencies = {}, executables = [], adoptedFrom = [], includes = [], plugin = "", marketplace } = entry;
  const { server, ...place } = resolved;
  const areRecords = (all: unknown) => isRecord(all) && Object.values(all).every(isRecord);
  return (
    isRecord(uses) &&
    isRecord(dependencies) &&
    Object.values(dependencies).every(areRecords) &&
    areTexts(executables) &&
    typeof plugin === "string" &&
    Array.isArray(includes) &&
    includes.every(isSource) &&
    (marketplace === undefined || isSource(marketplace)) &&
    (resolved.type === "mcp" ? isServerDefinition(server) : server === undefined) &&
    Array.isArray(adoptedFrom) &&
    adoptedFrom.every(isAdoptedEntry) &&
    [[source, name, version, resolved.location], Object.values(place), Object.values(uses), signers, agents].every(
      areTexts,
    ) &&
    Object.keys(SOURCE_KINDS).some((type) => type === resolved.type) &&
    /^sha256:[0-9a-f]{64}$/.test(String(digest))
  );
}

function parseEntries(path: string, text: string): [string, LockEntry][] {
  const { lockVersion, skills } = JSON.parse(text) ?? {};
  if (lockVersion > FORMAT_VERSION)
    throw new SkillcellError("incompatible", `A newer Skillcell wrote \`${path}\`.`, { hint: "Upgrade Skillcell." });
  if (lockVersion !== FORMAT_VERSION || !isRecord(skills)) throw new Error("it lacks `lockVersion` or `skills`");
  return Object.entries(skills).map(([name, entry]) => {
    if (nameProblem(name) || !isEntry(entry)) throw new Error(`its entry \`${name}\` is not valid`);
    return [name, entry];
  });
}

const CONFLICT = /^<{7}.*\n([\s\S]*?)(?:^\|{7}.*\n[\s\S]*?)?^={7}\n([\s\S]*?)^>{7}.*\n/gm;

export function readLock(path: string): Lock {
  const text = readIfPresent(path)?.replaceAll("\r\n", "\n");
  if (text === undefined) return { skills: new Map(), state: "absent" };
  try {
    if (!text.includes("\n<<<<<<<")) return { skills: new Map(parseEntries(path, text)), state: "whole" };
    const skills = new Map(parseEntries(path, text.replace(CONFLICT, "$1")));
    for (const [name, entry] of parseEntries(path, text.replace(CONFLICT, "$2"))) {
      if (JSON.stringify(skills.get(name) ?? entry) !== JSON.stringify(entry))
        throw new Error(`the two sides of a merge disagree on \`${name}\``);
      skills.set(name, entry);
    }
    return { skills, state: "merged" };
  } catch (error) {
    if (error instanceof SkillcellError) throw error;
    throw new SkillcellError("invalid_config", `Cannot read the lock file \`${path}\`: ${reasonOf(error)}.`, {
      hint: "Fix it, or restore it from version control.",
    });
  }
}

function sorted<Value>(entries: Iterable<[string, Value]>): Record<string, Value> {
  return Object.fromEntries([...entries].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The output is sorted, and depends on neither the time nor the machine, so that diffs and merges stay small. */
export function formatLock(skills: Map<string, LockEntry>): string {
  const entries = Array.from(skills, ([key, entry]): [string, LockEntry] => {
    const { source, name, version, digest, signers, uses = {}, dependencies, executables, agents, indirect } = entry;
    const { type, location, registry, ref, path, commit, release, asset, server } = entry.resolved;
    const some = (list: string[] = []) => (list.length > 0 ? list.toSorted() : undefined);
    const resolved = { type, location, registry, ref, path, commit, release, asset, server };
    const used = some(Object.keys(uses)) && sorted(Object.entries(uses));
    return [
      key,
      {
        source,
        name,
        version,
        resolved,
        includes: entry.includes,
        plugin: entry.plugin,
        marketplace: entry.marketplace,
        signers: some(signers),
        uses: used,
        dependencies,
        executables: some(executables),
        agents: some(agents),
        indirect,
        adoptedFrom: entry.adoptedFrom,
        digest,
      },
    ];
  });
  return `${JSON.stringify({ lockVersion: FORMAT_VERSION, skills: sorted(entries) }, null, 2)}\n`;
}
