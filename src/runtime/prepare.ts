import { CacheKind } from "../contract/caches.js";
import { Cancellation } from "../contract/cancellation.js";
import type { Action } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { VERSION } from "../disk/installation.js";
import { isApprovedUnsandboxed } from "../resolution/reach.js";
import type { Target } from "../resolution/resolver.js";
import type { VerifiedSkill } from "../resolution/verify.js";
import type { Program } from "../runners/runner.js";
import { runnerFor } from "../runners/runners.js";
import { defaultJail, type ProvenJail } from "../sandbox/jail/backends/jails.js";
import type { Call } from "./call.js";
import type { Authorized } from "./stages.js";

const PROGRAMS = new CacheKind<Target, Program>();
/** A preparation that is under way, and how many calls wait for it. */
const PREPARATIONS = new CacheKind<
  Target,
  { program: Promise<Program>; cancellation: Cancellation; waiting: number }
>();

/** Whether the user chose to leave the jail out, for this run or for this very skill. */
export function isUnsandboxed({ options }: Call, verified: VerifiedSkill): boolean {
  return options.unsandboxed === true || isApprovedUnsandboxed(verified);
}

/** The jail for a call's programs. A call that runs without one says so in its result. */
export function jailFor(call: Call, verified: VerifiedSkill, { isolation }: Action): Promise<ProvenJail> {
  if (!isUnsandboxed(call, verified)) return call.host.jails.get(isolation === "gvisor" ? "gvisor" : defaultJail());
  call.run.unsandboxed = true;
  call.recording.trail.hasActed = true;
  return call.host.jails.get("none");
}

/** Checks a manifest's `engines`, and may return a warning. A cell is not Node, so `engines.node` binds only a jail. */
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

async function build(
  call: Call,
  verified: VerifiedSkill,
  action: Action,
  cancellation: Cancellation,
): Promise<Program> {
  const warning = await checkEngines(action);
  const jail = () => jailFor(call, verified, action);
  for (const requirement of action.requirements) {
    const { checkRequirement } = await import("../runners/requirements.js");
    await checkRequirement(requirement, verified, call.host, jail, cancellation);
  }
  const runner = await runnerFor(action.body.kind);
  const announce = (message: string) => call.progress({ done: 0, message });
  const program = await runner.prepare({ ...verified, action }, call.host, { cancellation, announce, jail });
  if (warning && program.isJailed) await checkEngines(action, true);
  if (warning) call.log({ level: "warn", message: warning });
  return program;
}

/**
 * Has the runner bundle the code and install the packages. Nothing that a skill controls runs before this step, which comes
 * after authorization. Calls share the work, and it is cancelled only when the last of them is.
 */
export function prepare(call: Call, stage: Authorized): Program | Promise<Program> {
  return stage.setup.caches.of(PROGRAMS).get(stage.target) ?? joinPreparation(call, stage);
}

async function joinPreparation(call: Call, { setup: { caches }, verified, target }: Authorized): Promise<Program> {
  call.cancellation.throwIfCancelled();
  const shared = caches.remember(PREPARATIONS, target, () => {
    const cancellation = new Cancellation();
    return { program: build(call, verified, target.action, cancellation), cancellation, waiting: 0 };
  });
  shared.waiting++;
  try {
    const program = await call.cancellation.race(shared.program);
    caches.of(PROGRAMS).set(target, program);
    return program;
  } finally {
    if (--shared.waiting === 0) {
      caches.of(PREPARATIONS).delete(target);
      if (call.cancellation.reason) shared.cancellation.cancel(call.cancellation.reason);
      await Promise.allSettled([shared.program]);
    }
  }
}
