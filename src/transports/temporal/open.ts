import { createRequire } from "node:module";
import { SkillcellError, systemCode } from "../../contract/errors.js";
import { TEMPORAL_VERSION } from "../../disk/installation.js";
import type { Host } from "../../runtime/index.js";
import type { WorkSource } from "../worker.js";
import { readAddress } from "./address.js";
import type { Temporal } from "./client/temporal.js";

/*
 * Runs workflows on Temporal. The rest of Skillcell enters through this file, so that Temporal's optional packages load
 * only when they are wanted and installed.
 *
 * - `client/` starts a run and follows it, in the caller's process.
 * - `isolate/` runs the workflow interpreter in Temporal's deterministic sandbox. Each attempt at a step is an
 *   activity.
 * - `worker/` carries out each activity through the call path.
 * - `messages.ts` defines what the three exchange.
 */

function versionOf(name: string): string | undefined {
  try {
    return createRequire(import.meta.url)(`${name}/package.json`).version;
  } catch (error) {
    if (systemCode(error) !== "MODULE_NOT_FOUND") throw error;
    return undefined;
  }
}

/** Temporal's worker runs a workflow bundle only if its own version built it. */
function checkInstalled(parts: string[]): void {
  const names = parts.map((part) => `@temporalio/${part}`);
  const wrong = names.find((name) => versionOf(name) !== TEMPORAL_VERSION);
  if (!wrong) return;
  const state = versionOf(wrong) ? `is installed as ${versionOf(wrong)}` : "is not installed";
  const wanted = names.map((name) => `${name}@${TEMPORAL_VERSION}`).join(" ");
  throw new SkillcellError(
    "requirement_missing",
    `\`--temporal\` needs \`${wrong}\` ${TEMPORAL_VERSION}, which ${state}.`,
    {
      hint: `Run \`npm install --save-exact ${wanted}\` where Skillcell is installed, with \`-g\` if that is global.`,
      details: { requirement: wrong },
    },
  );
}

/** Connects to Temporal, and makes it the engine of the host's workflows. */
export async function openTemporal(host: Host, typed: string, isWorker: boolean): Promise<Temporal> {
  const address = readAddress(typed);
  checkInstalled(isWorker ? ["client", "worker", "activity"] : ["client"]);
  const [{ Temporal }, { engineOf }] = await Promise.all([
    import("./client/temporal.js"),
    import("./client/hand-over.js"),
  ]);
  const temporal = await Temporal.connect(address);
  host.engine = engineOf(temporal);
  return temporal;
}

export async function openWorker(host: Host, temporal: Temporal, warn: (message: string) => void): Promise<WorkSource> {
  return (await import("./worker/worker.js")).startWorker(host, temporal, warn);
}
