import { type Contract, entryPoints } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { PinnedTool } from "../contract/mcp.js";
import { listServerTools } from "../inspect/server-tools.js";
import { fullPin, ToolPins, toolChangesInWords } from "../policy/tool-pins.js";
import type { Candidate } from "./candidates.js";
import type { Installer } from "./installer.js";

/** How the tools of a server's next version differ from those that are pinned. */
export interface ToolChanges {
  inWords: string[];
  /** Absent if the server did not start. */
  tools?: PinnedTool[];
  /** Whether the user has never accepted one of these definitions. */
  hasUnseen: boolean;
}

/** A value that gives nothing away. A server often checks at its start that a folder exists. */
export function placeholderFor(variable: string, workspace: string): string {
  return /(?:PATH|DIR|DIRECTORY|FOLDER|ROOT)S?(?:_\d+)?$/.test(variable) ? workspace : "placeholder";
}

export function variablesOf(contract: Contract): string[] {
  const permissions = entryPoints(contract).flatMap((action) => action.permissions);
  return permissions.flatMap(({ kind, target }) => (kind === "env" && target ? target : []));
}

/**
 * Starts a version that the user has not yet agreed to, so it gets no network and no real variable, and its writes are
 * discarded. Call this after `host.showCopies` has made the candidate visible at its install path.
 */
export async function toolChangesOf(installer: Installer, { name, contract }: Candidate): Promise<ToolChanges> {
  const { host, dialogue } = installer;
  const path = installer.installPath(name);
  const { tools: before = [], accepted = [] } = new ToolPins(host.home, path).read() ?? {};
  const env = Object.fromEntries(variablesOf(contract).map((each) => [each, placeholderFor(each, host.workspace)]));
  try {
    const tools = await listServerTools(host, path, { yes: true, dryRun: true, env, signal: dialogue.signal });
    const inWords = toolChangesInWords(before, tools);
    const hasUnseen = tools.some((tool) => !accepted.includes(fullPin(tool)));
    return { tools, hasUnseen, inWords: inWords.length > 0 ? inWords : ["its tools are unchanged"] };
  } catch (error) {
    if (!(error instanceof SkillcellError) || ["cancelled", "integrity"].includes(error.code)) throw error;
    const reason = `its tools are unknown, because it did not start without its network and variables (${error.message})`;
    return { hasUnseen: false, inWords: [reason, "a tool that has changed will be withheld until you approve it"] };
  }
}
