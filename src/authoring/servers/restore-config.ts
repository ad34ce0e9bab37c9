import { join, resolve } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { isInside, realPath, statOf } from "../../disk/paths.js";
import { type InstallLayout, installLayouts } from "../../packages/locks/layout.js";
import { type AdoptedEntry, type LockEntry, readLock } from "../../packages/locks/lock-file.js";
import { clientNamed } from "./clients.js";
import { type ConfigFile, type Entry, isSamePath, parseConfig, readText, withEntries } from "./config-file.js";
import { ownArguments, restoreEntry, URL_KEYS } from "./entry.js";

/* Finds the entries that start adopted servers, from the lock files alone, and puts back what they were. */

/** An entry that starts an adopted server. */
export interface Use {
  skill: string;
  config: ConfigFile;
  entry: Entry;
  record: AdoptedEntry;
}

export interface Restoration {
  file: string;
  text: string;
  /** Each entry, and what it will start, with no value of a variable. */
  entries: { entry: string; skill: string; starts: string }[];
}

/** What an entry started before it was adopted. */
export function originalOf({ keys }: AdoptedEntry): string {
  return [keys.command, keys.args, ...URL_KEYS.map((key) => keys[key])]
    .flat()
    .filter((word) => word !== undefined)
    .join(" ");
}

/** The entries that start any of `skills`. A file that cannot be read is reported through `warn`, and hides no other. */
export function usesOf(layout: InstallLayout, skills: Map<string, LockEntry>, warn: (message: string) => void): Use[] {
  const records = [...skills].flatMap(([skill, { adoptedFrom = [] }]) =>
    adoptedFrom.map((record) => ({ skill, record })),
  );
  return [...new Map(records.map(({ record }) => [record.file, record])).values()].flatMap(
    ({ agent, file: written }) => {
      const [client, file] = [clientNamed(agent), resolve(layout.base, written)];
      // Anyone can edit a project's lock file, so it may name only the project's own files.
      if (!client || !statOf(file) || (layout.scope === "workspace" && !isInside(layout.base, realPath(file))))
        return [];
      try {
        const config = parseConfig(file, client, readText(file));
        return config.entries.flatMap((entry) => {
          const [reference] = ownArguments(entry.keys) ?? [];
          const own = records.filter(
            ({ skill, record }) =>
              record.file === written && [skill, join(layout.root, skill)].includes(reference ?? ""),
          );
          // The user may have renamed or copied the entry.
          const found = own.find(({ record }) => isSamePath(record.path, entry.path)) ?? own[0];
          return found ? [{ ...found, config, entry }] : [];
        });
      } catch (error) {
        if (!(error instanceof SkillcellError)) throw error;
        warn(error.message);
        return [];
      }
    },
  );
}

function restorationOf(config: ConfigFile, uses: Use[], warn: (message: string) => void): Restoration[] {
  const restored = uses.flatMap((use) => {
    const { entry, record } = use;
    try {
      return [{ ...use, entry: { ...entry, keys: restoreEntry(config.client, entry.keys, record) } }];
    } catch (error) {
      if (!(error instanceof SkillcellError)) throw error;
      warn(
        `\`${entry.path.at(-1)}\` in \`${config.file}\` is not restored. ${error.message} It was \`${originalOf(record)}\`.`,
      );
      return [];
    }
  });
  const entries = restored.map(({ entry, skill, record }) => ({
    entry: entry.path.at(-1) as string,
    skill,
    starts: originalOf(record),
  }));
  return entries.length > 0
    ? [
        {
          file: config.file,
          text: withEntries(
            config,
            restored.map(({ entry }) => entry),
          ),
          entries,
        },
      ]
    : [];
}

/** What restoring this workspace's entries and the user's own would change. `agents` limits that to some agents' files. */
export function planRestoration(
  host: { home: string; workspace: string },
  agents: string[] | undefined,
  warn: (message: string) => void,
): Restoration[] {
  const { workspace, user } = installLayouts(host);
  const uses = [...new Set([workspace, user])]
    .flatMap((layout) => {
      try {
        return usesOf(layout, readLock(layout.lock).skills, warn);
      } catch (error) {
        // A damaged lock file must not keep the user from removing the rest of the guard.
        if (!(error instanceof SkillcellError)) throw error;
        warn(`No MCP server of that lock file is restored. ${error.message}`);
        return [];
      }
    })
    .filter(({ config }) => agents?.includes(config.client.name) ?? true);
  return [...new Set(uses.map(({ config }) => config))].flatMap((config) =>
    restorationOf(
      config,
      uses.filter((use) => use.config === config),
      warn,
    ),
  );
}
