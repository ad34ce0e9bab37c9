import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { newerFormat, SkillcellError, systemCode } from "../contract/errors.js";
import { sortedJson } from "../contract/json.js";
import type { PinnedTool, ToolDefinition } from "../contract/mcp.js";
import { reasonOf, sha256, writeAtomically } from "../disk/files.js";

/*
 * A model follows the descriptions of tools, so a server that changes one can steer it. The definitions that the user has
 * accepted are therefore pinned. The pins are in the home folder and not in the skill, because a server may describe its
 * tools differently on each machine.
 */

const FORMAT_VERSION = 1;
const MAX_ACCEPTED = 5000;
const MAX_PENDING = 500;

export interface StoredPins {
  /** The newest accepted definition of each tool. */
  tools: PinnedTool[];
  /** Every pin that was accepted, so that an earlier version of the server still works. */
  accepted: string[];
  /** The definitions that were withheld, and that `approve` accepts. */
  pending: PinnedTool[];
}

export function pinned({ name, description, inputSchema, outputSchema, annotations }: ToolDefinition): PinnedTool {
  const covered = { name, description, inputSchema, outputSchema };
  return { ...covered, annotations, pin: `sha256:${sha256(sortedJson(covered))}` };
}

/** `newer` replaces the tools of the same name. */
function merged(older: PinnedTool[], newer: PinnedTool[]): PinnedTool[] {
  return [...new Map([...older, ...newer].map((tool) => [tool.name, tool])).values()];
}

/** The pins of one skill's server. */
export class ToolPins {
  readonly file: string;

  /** `installPath` is the path under which the skill is approved. */
  constructor(home: string, installPath: string) {
    this.file = join(home, "tools", `${sha256(installPath).slice(0, 32)}.json`);
  }

  /** A damaged file is an error, since treating it as absent would accept any description. */
  read(): StoredPins | undefined {
    try {
      const { version, tools, accepted, pending } = JSON.parse(readFileSync(this.file, "utf8"));
      if (version > FORMAT_VERSION) throw newerFormat(this.file);
      if (![tools, accepted, pending].every(Array.isArray)) throw new Error("a part of it is missing");
      return { tools, accepted, pending };
    } catch (error) {
      if (systemCode(error) === "ENOENT") return undefined;
      if (error instanceof SkillcellError) throw error;
      throw new SkillcellError("invalid_config", `Cannot read the pinned tools \`${this.file}\`: ${reasonOf(error)}.`, {
        hint: "Delete that file to pin the server's tools as they are now.",
      });
    }
  }

  /** Accepts a server's whole list, and forgets the tools that are not in it. */
  replace(tools: PinnedTool[]): void {
    this.#write({ tools, accepted: this.read()?.accepted ?? [], pending: [] });
  }

  /** Adds what one listing showed. Other tools stay, because a server may list fewer for some clients. */
  note(allowed: PinnedTool[], withheld: PinnedTool[]): void {
    const before = this.read();
    const { tools = [], accepted = [], pending = [] } = before ?? {};
    const waiting = merged(pending, withheld).filter(({ name }) => !allowed.some((tool) => tool.name === name));
    const after = { tools: merged(tools, allowed), accepted, pending: waiting.slice(-MAX_PENDING) };
    const pinsOf = (each: StoredPins | undefined) =>
      String(each && [each.tools, each.pending].map((list) => `${list.map(({ pin }) => pin)};`));
    if (pinsOf(before) !== pinsOf(after)) this.#write(after);
  }

  /** Accepts these definitions, which a person has been shown. One that was withheld since then keeps waiting. */
  accept(shown: PinnedTool[]): void {
    const { tools = [], accepted = [], pending = [] } = this.read() ?? {};
    const waiting = pending.filter(({ pin }) => !shown.some((tool) => tool.pin === pin));
    this.#write({ tools: merged(tools, shown), accepted, pending: waiting });
  }

  delete(): void {
    rmSync(this.file, { force: true });
  }

  #write({ tools, accepted, pending }: StoredPins): void {
    const current = new Set(tools.map(({ pin }) => pin));
    const all = [...accepted.filter((pin) => !current.has(pin)), ...current].slice(-MAX_ACCEPTED);
    const stored = { version: FORMAT_VERSION, tools: tools.slice(-MAX_ACCEPTED), accepted: all, pending };
    writeAtomically(this.file, `${JSON.stringify(stored, null, 2)}\n`);
  }
}

/** One line for each change. Descriptions and schemas are shown whole, since any part of them reaches the model. */
export function toolChangesInWords(before: PinnedTool[], after: PinnedTool[]): string[] {
  const changed = after.flatMap((tool) => {
    const { name, description = "", pin } = tool;
    const old = before.find((each) => each.name === name);
    if (!old) return [`new tool \`${name}\`: ${JSON.stringify(description)}`];
    if (old.pin === pin) return [];
    const fields = { description: "description", inputSchema: "input", outputSchema: "output" } as const;
    return (Object.keys(fields) as (keyof typeof fields)[]).flatMap((key) => {
      const [was, now] = [old[key], tool[key]].map((value) => sortedJson(value ?? null));
      return was === now ? [] : [`changed ${fields[key]} of \`${name}\`: was ${was}, and is now ${now}`];
    });
  });
  const dropped = before.filter(({ name }) => !after.some((tool) => tool.name === name));
  return [...changed, ...dropped.map(({ name }) => `dropped tool \`${name}\``)];
}
