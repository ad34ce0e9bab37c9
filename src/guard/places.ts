import { readFileSync } from "node:fs";
import { join } from "node:path";
import { systemCode } from "../contract/errors.js";

/*
 * The guard makes an agent run the code of its skills through `exec`.
 *
 * 1. `setup.ts` writes two shell scripts (`launchers.ts`) into the home folder, and names them in the agent's settings.
 * 2. Before each shell command the agent starts the hook (`hook-main.ts`). The agent's adapter, in `agents/`, reads the
 *    request, `line/` finds out whose code the line would run, and `decide.ts` gives the verdict.
 * 3. To reroute a line, the hook stores a ticket (`ticket.ts`), and gives the agent a call of the wrapper in its place.
 * 4. The agent runs the wrapper outside its own sandbox. The wrapper takes everything from the ticket, and calls `exec`.
 */

/** An entry in an agent's settings is ours if it has one of these names. */
export const HOOK_NAME = "skillcell-hook";
export const WRAPPER_NAME = "skillcell-exec";

export interface GuardPlaces {
  home: string;
  hook: string;
  wrapper: string;
  tickets: string;
  /** Says where each agent is guarded. An agent's own settings are the same for every project. */
  coverage: string;
}

export function guardPlaces(home: string): GuardPlaces {
  const inside = (name: string) => join(home, "guard", name);
  return {
    home,
    hook: inside(HOOK_NAME),
    wrapper: inside(WRAPPER_NAME),
    tickets: inside("tickets"),
    coverage: inside("coverage.json"),
  };
}

export const EVERYWHERE = "*";

/** For each agent, the real paths of its guarded workspaces, or `EVERYWHERE`. */
export type Coverage = Record<string, string[]>;

const FORMAT_VERSION = 1;

export function formatCoverage(agents: Coverage): string {
  return `${JSON.stringify({ version: FORMAT_VERSION, agents }, null, 2)}\n`;
}

function readStored({ coverage }: GuardPlaces): { version?: unknown; agents?: unknown } {
  try {
    return JSON.parse(readFileSync(coverage, "utf8")) ?? {};
  } catch (error) {
    if (error instanceof SyntaxError || systemCode(error) !== undefined) return {};
    throw error;
  }
}

export const hasNewerCoverage = (places: GuardPlaces): boolean => Number(readStored(places).version) > FORMAT_VERSION;

/** Returns `undefined` if the file is missing, damaged or newer. The hook then guards every project, so that it fails closed. */
export function readCoverage(places: GuardPlaces): Coverage | undefined {
  const { version, agents } = readStored(places);
  if (Number(version) > FORMAT_VERSION) return undefined;
  const isList = (value: unknown) => Array.isArray(value) && value.every((each) => typeof each === "string");
  return typeof agents === "object" && agents && Object.values(agents).every(isList) ? (agents as Coverage) : undefined;
}
