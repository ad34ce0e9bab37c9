import { Cancellation } from "../contract/cancellation.js";
import type { Action } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { VERSION } from "../disk/installation.js";
import { Privacy } from "../history/privacy.js";
import type { Program } from "../runners/runner.js";
import { runnerFor } from "../runners/runners.js";
import type { Call } from "./call.js";
import type { Target, Verified } from "../resolution/resolver.js";

/** Gives a warning, where there is one. A cell is not Node, so `engines.node` binds only a jail. */
export async function checkEngines(
  { engines: { skillcell, node } }: Action,
  isJailed = false,
): Promise<string | undefined> {
  if (skillcell === undefined && node === undefined) return undefined;
  const { default: satisfies } = await import("semver/functions/satisfies.js");
  if (skillcell !== undefined && !satisfies(VERSION, skillcell, { includePrerelease: true })) {
    throw new SkillcellError("incompatible", `The skill needs Skillcell \`${skillcell}\`, and this is ${VERSION}.`, {
      hint: "Use a version of Skillcell in that range, or another version of the skill.",
    });
  }
  if (node === undefined || satisfies(process.version, node)) return undefined;
  const message = `The skill asks for Node \`${node}\`, and this is ${process.version}.`;
  if (isJailed)
    throw new SkillcellError("incompatible", message, { hint: "Run Skillcell under a Node in that range." });
  return `${message} That stops it in a jail, but not in a cell, which does not use Node.`;
}

async function build(call: Call, verified: Verified, action: Action, cancellation: Cancellation): Promise<Program> {
  const warning = await checkEngines(action);
  const jail = () => call.jail(verified, action);
  for (const requirement of action.requirements) {
    await (await import("../runners/requirements.js")).checkRequirement(
      requirement,
      verified,
      call.host,
      jail,
      cancellation,
    );
  }
  const runner = await runnerFor(action.body.kind);
  const announce = (message: string) => call.progress({ done: 0, message });
  const program = await runner.prepare({ ...verified, action }, call.host, { cancellation, announce, jail });
  if (warning && program.isJailed) await checkEngines(action, true);
  if (warning) call.log({ level: "warn", message: warning });
  return Privacy.watch(program);
}

/**
 * Nothing that a skill controls runs before this step, and this step comes after its authorization.
 * Calls share the work, which ends when the last of them is cancelled.
 */
export async function prepare(call: Call, verified: Verified, target: Target): Promise<Program> {
  call.cancellation.throwIfCancelled();
  if (!target.preparing) {
    const cancellation = new Cancellation();
    target.preparing = { program: build(call, verified, target.action, cancellation), cancellation, waiting: 0 };
  }
  const shared = target.preparing;
  shared.waiting++;
  try {
    target.program = await call.cancellation.race(shared.program);
    return target.program;
  } finally {
    if (--shared.waiting === 0) {
      target.preparing = undefined;
      if (call.cancellation.reason) shared.cancellation.cancel(call.cancellation.reason);
      await Promise.allSettled([shared.program]);
    }
  }
}
