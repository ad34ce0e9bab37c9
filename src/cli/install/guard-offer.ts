import { agentFolder } from "../../catalog/agents.js";
import { SkillcellError } from "../../contract/errors.js";
import { listOf } from "../../contract/nearest.js";
import { realPath } from "../../disk/paths.js";
import type { Adapter } from "../../guard/agents/adapter.js";
import { adapterFor } from "../../guard/agents/adapters.js";
import { EVERYWHERE } from "../../guard/places.js";
import {
  applyGuard,
  changesInWords,
  type GuardRequest,
  isGuarded,
  outcomeInWords,
  outcomeOf,
  planGuard,
  presentAgents,
} from "../../guard/setup.js";
import type { Installer } from "../../install/installer.js";
import type { Invocation, Report } from "../command.js";
import type { InstallFlags } from "./flags.js";

/* Makes the guard a part of `add` and `install`. */

const UNCONFINED = "runs the scripts of skills with all of its own rights: they are not confined";

function whereOf({ layout }: Installer): string {
  return layout.scope === "workspace" ? layout.base : EVERYWHERE;
}

function warnOfUnguarded(home: string, installer: Installer, agents: Adapter[]): string[] {
  const where = whereOf(installer);
  const unguarded = agents.filter((agent) => !isGuarded(home, agent, where));
  for (const { name, title } of unguarded) {
    const command = `skillcell guard --agent ${name}${where === EVERYWHERE ? " -g" : ""}`;
    installer.dialogue.warn(`${title} ${UNCONFINED}. \`${command}\` changes that.`);
  }
  return unguarded.map(({ name }) => name);
}

/** Several agents read the folder that skills are installed in, so they get a skill even when `--agent` does not name them. */
export function warnOfReaders(home: string, installer: Installer): void {
  const { scope, base, root } = installer.layout;
  const reads = ({ name }: Adapter) => realPath(agentFolder(name, scope === "workspace" ? base : undefined)) === root;
  warnOfUnguarded(home, installer, presentAgents().filter(reads));
}

/** Settings that cannot be edited stop the install before it changes anything. */
function pointsFor(request: GuardRequest): string[] {
  try {
    return request.agents.length > 0 ? changesInWords(planGuard(request)) : [];
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    const hint = `${error.hint ?? ""} \`--no-guard\` installs without confining scripts.`.trim();
    throw new SkillcellError(error.code, error.message, { hint });
  }
}

/**
 * Runs an install for some agents, and then sets the guard up for them. The files that this changes are named in the install's
 * own question, so the user answers once. With `onlyPresent`, the user did not name the agents, and those that they do not
 * have are left out.
 */
export async function withGuard(
  { host, flags }: Invocation<InstallFlags>,
  installer: Installer,
  { agents, onlyPresent }: { agents: string[]; onlyPresent: boolean },
  install: () => Promise<Report>,
): Promise<Report> {
  const { dialogue } = installer;
  const hookless = [...new Set(agents)].filter((name) => !adapterFor(name) || process.platform === "win32");
  const hooked = [...new Set(agents)]
    .flatMap((name) => (hookless.includes(name) ? [] : (adapterFor(name) as Adapter)))
    .filter((agent) => !onlyPresent || presentAgents().includes(agent));
  const request = { home: host.home, agents: flags.guard === false ? [] : hooked, where: whereOf(installer) };
  const points = pointsFor(request).map((point) => `to confine the scripts of skills: ${point}`);
  let isAgreed = flags.yes === true || points.length === 0;
  const { confirm } = dialogue;
  if (confirm && !isAgreed) {
    dialogue.confirm = async (heading, own, question) => {
      dialogue.confirm = confirm;
      isAgreed = await confirm(heading, [...own, ...points], question);
      return isAgreed;
    };
  }
  const report = await install().catch((error) => {
    // The hint of this error offers `--yes`, which would agree to these points too.
    if (error instanceof SkillcellError && error.code === "approval_required")
      error.message = [error.message, ...points].join("\n  ");
    throw error;
  });
  // An install that approves nothing has asked no question yet.
  isAgreed ||= (await confirm?.("The skills are installed.", points, "Set the guard up?")) === true;
  const changes = isAgreed && points.length > 0 ? await applyGuard(request) : [];
  const outcome = outcomeOf({ ...request, agents: isAgreed ? request.agents : [] }, changes);
  if (hookless.length > 0) dialogue.warn(`The guard has no hook for ${listOf(hookless)}. Such an agent ${UNCONFINED}.`);
  const unconfined = [...hookless, ...warnOfUnguarded(host.home, installer, hooked)];
  return {
    ...report,
    data: { ...(report.data as object), guard: { agents: outcome.agents, unconfined } },
    text: [report.text, ...outcomeInWords(outcome)].join("\n"),
  };
}
