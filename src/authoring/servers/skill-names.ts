import { lstatSync } from "node:fs";
import { slugOf } from "../../contract/mcp.js";
import { looseName } from "../../contract/reference.js";
import { statOf } from "../../disk/paths.js";
import type { Installer } from "../../install/installer.js";
import type { AdoptedEntry } from "../../packages/locks/lock-file.js";
import type { ServerDefinition } from "../../packages/sources/source.js";
import { canonical, isSamePath } from "./config-file.js";

type Definition = Omit<ServerDefinition, "name">;

/** A file system may ignore case, and Skillcell takes `_` for `-`. */
const folded = (name: string): string => looseName(name).toLowerCase();

/** Chooses the names of the skills for one file's servers. An entry keeps its own name whatever its skill is called. */
export class SkillNames {
  readonly #installer: Installer;
  readonly #taken: Set<string>;
  readonly #given = new Map<string, Definition>();

  /** `others` names every skill that can be found from here, in any scope. */
  constructor(installer: Installer, others: string[]) {
    this.#installer = installer;
    this.#taken = new Set([...others, ...installer.state.names].map(folded));
  }

  /** Entries with the same name and definition share a skill. An entry that has changed gets its old skill's name again. */
  choose(entry: Pick<AdoptedEntry, "file" | "path">, definition: Definition): string {
    const stem = slugOf(entry.path.at(-1) as string);
    for (let count = 1; ; count++) {
      const name = count === 1 ? stem : count === 2 ? `${stem}-mcp` : `${stem}-mcp-${count - 1}`;
      if (!this.#fits(name, entry, definition)) continue;
      this.#given.set(name, definition);
      this.#taken.add(folded(name));
      return name;
    }
  }

  #fits(name: string, { file, path }: Pick<AdoptedEntry, "file" | "path">, definition: Definition): boolean {
    const given = this.#given.get(name);
    if (given) return canonical(given) === canonical(definition);
    const { resolved, adoptedFrom = [] } = this.#installer.state.entry(name) ?? {};
    if (!resolved?.server)
      return !this.#taken.has(folded(name)) && !statOf(this.#installer.installPath(name), lstatSync);
    const isOnlyUser = adoptedFrom.every((each) => each.file === file && isSamePath(each.path, path));
    return isOnlyUser || canonical(resolved.server) === canonical({ ...definition, name });
  }
}
