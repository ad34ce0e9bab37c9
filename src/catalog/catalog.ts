import { basename, dirname, isAbsolute } from "node:path";
import type { Action, Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { Fleet } from "../contract/fleet.js";
import type { StoredCopy } from "../contract/installation.js";
import { didYouMean, listOf } from "../contract/nearest.js";
import { type Problem, problemError } from "../contract/problem.js";
import { ASK_ACTION, askAction } from "../contract/prompt.js";
import { isPathReference, looseName, parseReference } from "../contract/reference.js";
import { SCOPES, type Scope } from "../contract/scope.js";
import type { ContentCache } from "../disk/content-cache.js";
import { reasonOf } from "../disk/files.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import { hasOwnManifest, scriptsOf } from "../manifest/script-skill.js";
import { type LinkRules, SkillFileReader } from "../manifest/skill-file-reader.js";
import { isSkillFileName, pathFrom, type SkillFiles } from "../manifest/skill-files.js";
import { type InstallLayout, installLayouts } from "../packages/locks/layout.js";
import { asInstalled, installHint, markInstalled, withCopies } from "./installed.js";
import { freelyReadable, rootsOf, type SearchPaths } from "./roots.js";
import { type CatalogEntry, filesUnder, hidingWarning, readEntries, type Scan, scanRoots } from "./scan.js";
import { withServerTools } from "./server-tools.js";
import { withSidecars } from "./sidecar.js";

/*
 * The catalog finds skills. `roots.ts` lists the folders to search, and `scan.ts` reads the contracts in them.
 * `installed.ts` then adds what the lock file and ledger say, `sidecar.ts` adds the actions that `adopt` wrote, and
 * `server-tools.ts` those of an MCP server. The other files are views of a scan: listings, search, triggers and tools for a model.
 */

export interface ResolvedReference {
  skill: Skill;
  /** The action that the reference names, if it names one. */
  actionName?: string;
}

/**
 * The roots are checked for changes at most this often, so a new skill that hides another may go unseen for this long.
 */
const RESCAN_MS = 250;

export function toSkill(entry: CatalogEntry): Skill {
  const { contract, errors, isTooNew, path, scope, sources, warnings, installation, sidecar, digest } = entry;
  if (!contract) throw problemError(isTooNew ? "incompatible" : "invalid_manifest", errors);
  return { contract, path, scope, sources, warnings, installation, sidecar, digest };
}

const toEntry = (skill: Skill): CatalogEntry => ({ ...skill, name: skill.contract.name, errors: [] });

export function actionOf({ skill: { contract }, actionName }: ResolvedReference): Action {
  const { actions, main, name } = contract;
  const action =
    actionName === undefined
      ? main
      : (actions.find((each) => each.name === actionName) ??
        actions.find((each) => looseName(each.name ?? "") === looseName(actionName)) ??
        (actionName === ASK_ACTION ? askAction(contract) : undefined));
  if (action) return action;
  const names = actions.map((each) => `${name}:${each.name}`);
  const hint = names.length > 0 ? `Its actions are ${listOf(names)}.` : `It has none. Run \`${name}\` itself.`;
  if (actionName === undefined)
    throw new SkillcellError("usage", `\`${name}\` is run by one of its actions.`, { hint });
  throw new SkillcellError("not_found", `\`${name}\` has no action \`${actionName}\`.`, { hint });
}

/** Finds skills by name or by path. It reads manifests, and never runs a skill's code. */
export class Catalog {
  /** Whether an untrusted skill may name a real path as part of itself. */
  readonly isFreelyReadable: (real: string) => boolean;
  fleet: Fleet | undefined;
  readonly #links: LinkRules;
  readonly #searchPaths: SearchPaths;
  readonly #disabled: string[];
  readonly #cache: ContentCache;
  readonly #layouts: InstallLayout[];
  readonly #copies: StoredCopy[];
  /** Copies in the store, such as canaries, that can be found by path but are not listed. */
  readonly #unlisted = new Map<string, StoredCopy>();
  /** Keyed by a skill's `sources`. Each scan makes that object anew, so a new scan lists the files again. */
  readonly #scripts = new WeakMap<Skill["sources"], string[]>();
  #scan: Promise<Scan> | undefined;
  #copyEntries: Promise<CatalogEntry[]> | undefined;
  #last: Scan | undefined;
  #checkedAt = 0;

  constructor(searchPaths: SearchPaths, disabled: string[], cache: ContentCache, copies: StoredCopy[] = []) {
    this.#layouts = Object.values(installLayouts(searchPaths)).reverse();
    this.#copies = copies;
    this.isFreelyReadable = freelyReadable(searchPaths);
    this.#links = { home: searchPaths.home, isFreelyReadable: this.isFreelyReadable };
    this.#searchPaths = searchPaths;
    this.#disabled = disabled;
    this.#cache = cache;
  }

  /** A token for the current scan. A cached lookup is stale once the token changes. */
  get state(): object | undefined {
    if (this.#last && performance.now() - this.#checkedAt > RESCAN_MS) this.#dropIfChanged();
    return this.#last;
  }

  #dropIfChanged(): void {
    this.#checkedAt = performance.now();
    if (this.#last && !this.#last.fingerprints.unchanged()) this.forget();
  }

  forget(): void {
    this.#scan = undefined;
    this.#last = undefined;
    this.#copyEntries = undefined;
  }

  async scan(): Promise<Scan> {
    this.#dropIfChanged();
    this.#scan ??= this.#scanAll();
    this.#last = await this.#scan;
    return this.#last;
  }

  async #scanAll(): Promise<Scan> {
    if (this.fleet?.isGateway)
      return { entries: this.fleet.skills().map(toEntry), problems: [], fingerprints: new Fingerprints() };
    const scan = await scanRoots(rootsOf(this.#searchPaths), this.#links, this.#cache);
    const installed = markInstalled(scan.entries, this.#layouts, scan.fingerprints);
    const entries = withCopies(installed, await this.#readCopies("copies", this.#copies));
    return { ...scan, entries: await this.#withActions(entries, scan.fingerprints) };
  }

  /** Adds the actions that lie outside a skill's folder. */
  async #withActions(entries: CatalogEntry[], fingerprints = new Fingerprints()): Promise<CatalogEntry[]> {
    const adopted = await withSidecars(entries, this.#searchPaths, this.#layouts, this.#cache, fingerprints);
    return Promise.all(adopted.map((each) => withServerTools(each, this.#searchPaths.home, this.#cache, fingerprints)));
  }

  async #readCopies(cacheKey: string, copies: StoredCopy[]): Promise<CatalogEntry[]> {
    const entries = await readEntries(
      this.#cache,
      cacheKey,
      "user",
      copies.map(({ path }) => this.filesAt(path, "user")),
    );
    return copies.map((copy, at) => asInstalled({ ...(entries[at] as CatalogEntry), scope: copy.scope }, copy));
  }

  /** Makes a copy in the store resolvable by its path, with its installed name and scope. */
  admit(copy: StoredCopy): void {
    this.#unlisted.set(copy.path, copy);
  }

  /** The code that a script skill ships. It is found from a listing, because hashing every skill's files would be slow. */
  scriptsOf(skill: Pick<Skill, "contract" | "sources" | "path" | "scope">): string[] {
    if (skill.scope === "worker" || hasOwnManifest(skill)) return [];
    const scripts = this.#scripts.get(skill.sources) ?? scriptsOf(skill, filesUnder(skill.path));
    this.#scripts.set(skill.sources, scripts);
    return scripts;
  }

  isDisabled({ name, path }: Pick<CatalogEntry, "name" | "path">): boolean {
    return this.#disabled.some((each) =>
      isAbsolute(each) ? isInside(each, path) : looseName(each) === looseName(name),
    );
  }

  /**
   * Finds a skill by reference. If another skill (`from`) calls it, the search starts at that skill's scope and folder.
   */
  async resolve(text: string, from?: Pick<Skill, "scope" | "path" | "installation">): Promise<ResolvedReference> {
    const entry = await this.locate(text, from);
    if (this.isDisabled(entry)) {
      const hint = "Take it out of `disabled` in the configuration.";
      throw new SkillcellError("not_found", `\`${entry.name}\` is disabled.`, { hint, details: { disabled: true } });
    }
    return { skill: toSkill(entry), actionName: parseReference(text).action };
  }

  /** Finds a skill even if it is broken or disabled. */
  locate(text: string, from?: Pick<Skill, "scope" | "path" | "installation">): Promise<CatalogEntry> {
    const reference = parseReference(text);
    if ("path" in reference && this.fleet?.isGateway)
      return Promise.reject(
        new SkillcellError("not_found", "A path names no skill on a worker.", { hint: "Call it by its name." }),
      );
    return "path" in reference
      ? this.#atPath(pathFrom(from ?? { path: this.#searchPaths.workspace }, reference.path), from?.scope)
      : this.#named(reference.name, reference.range, from?.scope ?? "workspace");
  }

  /** The skill at a path, or else those in the folders under it. */
  async under(path: string): Promise<CatalogEntry[]> {
    if (statOf(path)?.isFile()) return [await this.#atPath(path)];
    const { entries } = await scanRoots([{ scope: "workspace", path }], this.#links, this.#cache);
    return entries[0]?.path === realPath(path) ? entries.slice(0, 1) : entries;
  }

  /** Warns of the skills that this one hides. A skill that was named by its path hides none. */
  async hidingWarnings(reference: string, skill: Skill): Promise<Problem[]> {
    if (isPathReference(reference)) return [];
    const named = (this.#last ?? (await this.scan())).entries.filter(
      (entry) => entry.name === skill.contract.name && !this.isDisabled(entry),
    );
    return named[0]?.path === skill.path ? named.slice(1).map((hidden) => hidingWarning(skill.path, hidden)) : [];
  }

  async #atPath(path: string, scope: Scope = "workspace"): Promise<CatalogEntry> {
    const unlisted = this.#unlisted.get(path);
    if (unlisted) return (await this.#withActions(await this.#readCopies(`at ${path}`, [unlisted])))[0] as CatalogEntry;
    const at = this.#copies.findIndex(({ installPath }) => installPath === path);
    if (at >= 0) {
      // A scan would find the same entry, but would first parse every other skill's manifest.
      this.#copyEntries ??= this.#readCopies("copies", this.#copies).then((read) => this.#withActions(read));
      return (await this.#copyEntries)[at] as CatalogEntry;
    }
    const read = await readEntries(this.#cache, `at ${path}`, scope === "bundled" ? "workspace" : scope, [
      this.filesAt(path, scope),
    ]);
    const [entry] = await this.#withActions(markInstalled(read, this.#layouts, new Fingerprints()));
    return { ...(entry as CatalogEntry), file: path };
  }

  /** The files of the skill at a path, which may name its folder or its manifest. */
  filesAt(path: string, scope: Scope): SkillFiles {
    const fingerprints = new Fingerprints();
    const reader = new SkillFileReader(this.#links, scope, fingerprints);
    const isFile = fingerprints.add(path)?.isFile();
    if (isFile && !isSkillFileName(basename(path)) && /\.ya?ml$/i.test(path))
      return reader.readLoneFile(realPath(path));
    let reason = "it has no `skill.yaml` or `SKILL.md`";
    try {
      const files = reader.readFolder(realPath(isFile && isSkillFileName(basename(path)) ? dirname(path) : path));
      if (files) return files;
    } catch (error) {
      reason = isFile ? "it is a file, and a skill is a folder" : reasonOf(error);
    }
    throw new SkillcellError("not_found", `There is no skill at \`${path}\`: ${reason}.`, {
      hint: "Give a skill's folder, or make one with `skillcell init`.",
    });
  }

  /** The files that a skill would have, if the bytes were saved at that path. */
  filesIfSaved(path: string, bytes: Buffer): SkillFiles {
    const files = new SkillFileReader(this.#links, "workspace", new Fingerprints()).readUnsaved(path, bytes);
    if (files) return files;
    throw new SkillcellError("not_found", `This text would make no skill at \`${path}\`.`, {
      hint: "Name a manifest, a `SKILL.md` or a workflow's YAML file.",
    });
  }

  async #named(name: string, range: string | undefined, from: Scope): Promise<CatalogEntry> {
    const entries = (await this.scan()).entries.filter(({ scope }) => SCOPES.indexOf(scope) >= SCOPES.indexOf(from));
    const exact = entries.filter((entry) => entry.name === name || entry.contract?.package?.name === name);
    const named = exact.length > 0 ? exact : entries.filter((entry) => looseName(entry.name) === looseName(name));
    if (this.fleet && (this.fleet.isGateway || named.length === 0)) return toEntry(await this.fleet.find(name, range));
    const usable = named.filter((entry) => !this.isDisabled(entry));
    const [first = named[0]] = usable;
    if (!first) {
      const guess = didYouMean(
        name,
        entries.filter((entry) => !this.isDisabled(entry)).map((entry) => entry.name),
      );
      const hint =
        installHint(name, this.#layouts) ??
        guess ??
        `\`skillcell list\` shows what is here. A folder or a file is run by its path: \`./${name}\`.`;
      throw new SkillcellError("not_found", `There is no skill named \`${name}\`.`, { hint });
    }
    if (range === undefined || usable.length === 0) return first;
    return (await import("./ranges.js")).firstInRange(usable, range);
  }
}
