import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { newerFormat, SkillcellError, systemCode } from "../contract/errors.js";
import { isRecord, sortedJson } from "../contract/json.js";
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
/** The annotations that MCP defines. The SDK's client drops any others, so a pin cannot cover those. */
const ANNOTATIONS = ["title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];

export interface StoredPins {
  /** The newest accepted definition of each tool. */
  tools: PinnedTool[];
  /** The `fullPin` of every definition that was accepted, so that an earlier version of the server still works. */
  accepted: string[];
  /** The definitions that were withheld, and that `approve` accepts. */
  pending: PinnedTool[];
}

const hashOf = (value: object): string => `sha256:${sha256(sortedJson(value))}`;

export function pinned(tool: ToolDefinition): PinnedTool {
  const { name, title, description, inputSchema, outputSchema, annotations } = tool;
  const covered = { name, description, inputSchema, outputSchema };
  return { ...covered, title, annotations, pin: hashOf(covered) };
}

/** An agent shows a title when it asks its user, and may skip that question because of a hint such as `readOnlyHint`. */
function labelsOf({ title, annotations }: ToolDefinition): { title: unknown; annotations: unknown } {
  const known = Object.entries(isRecord(annotations) ? annotations : {}).filter(
    ([key, value]) => ANNOTATIONS.includes(key) && value !== null,
  );
  return { title: title ?? undefined, annotations: known.length > 0 ? Object.fromEntries(known) : undefined };
}

/** What a person accepts: all that the tool's `pin` covers, and its title and annotations. */
export function fullPin(tool: PinnedTool): string {
  const { name, description, inputSchema, outputSchema } = tool;
  return hashOf({ name, description, inputSchema, outputSchema, ...labelsOf(tool) });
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
      String(each && [each.tools, each.pending].map((list) => `${list.map(fullPin)};`));
    if (pinsOf(before) !== pinsOf(after)) this.#write(after);
  }

  /** Accepts these definitions, which a person has been shown. One that was withheld since then keeps waiting. */
  accept(shown: PinnedTool[]): void {
    const { tools = [], accepted = [], pending = [] } = this.read() ?? {};
    const seen = new Set(shown.map(fullPin));
    const waiting = pending.filter((tool) => !seen.has(fullPin(tool)));
    this.#write({ tools: merged(tools, shown), accepted, pending: waiting });
  }

  delete(): void {
    rmSync(this.file, { force: true });
  }

  #write({ tools, accepted, pending }: StoredPins): void {
    const current = new Set(tools.map(fullPin));
    const all = [...accepted.filter((pin) => !current.has(pin)), ...current].slice(-MAX_ACCEPTED);
    const stored = { version: FORMAT_VERSION, tools: tools.slice(-MAX_ACCEPTED), accepted: all, pending };
    writeAtomically(this.file, `${JSON.stringify(stored, null, 2)}\n`);
  }
}

function partsOf(tool: PinnedTool): Record<string, unknown> {
  return { description: tool.description, input: tool.inputSchema, output: tool.outputSchema, ...labelsOf(tool) };
}

/** One line for each change. What has changed is shown whole, since any part of it reaches the model. */
export function toolChangesInWords(before: PinnedTool[], after: PinnedTool[]): string[] {
  const changed = after.flatMap((tool) => {
    const { name, description = "" } = tool;
    const old = before.find((each) => each.name === name);
    const labels = sortedJson(labelsOf(tool));
    if (!old) return [`new tool \`${name}\`: ${JSON.stringify(description)}${labels === "{}" ? "" : ` ${labels}`}`];
    const [oldParts, parts] = [partsOf(old), partsOf(tool)];
    return Object.keys(parts).flatMap((part) => {
      const [was, now] = [oldParts[part], parts[part]].map((value) => sortedJson(value ?? null));
      return was === now ? [] : [`changed ${part} of \`${name}\`: was ${was}, and is now ${now}`];
    });
  });
  const dropped = before.filter(({ name }) => !after.some((tool) => tool.name === name));
  return [...changed, ...dropped.map(({ name }) => `dropped tool \`${name}\``)];
}
