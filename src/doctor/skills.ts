import { listSkills } from "../catalog/listing.js";
import type { Cancellation } from "../contract/cancellation.js";
import { entryPoints, installPathOf } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { describeProblem } from "../contract/problem.js";
import { shellWord } from "../contract/shell-word.js";
import { isSameSkill } from "../policy/permission-requests.js";
import type { Setup } from "../resolution/resolver.js";
import { checkTrusted, type VerifiedSkill } from "../resolution/verify.js";
import { launcherFor } from "../runners/process/launcher.js";
import { checkRequirement } from "../runners/requirements.js";
import type { Host } from "../runtime/index.js";
import { defaultJail } from "../sandbox/jail/backends/jails.js";
import { attempt, type Diagnosis } from "./finding.js";

/**
 * A workspace may be untrusted, and running `doctor` is not consent to run its code. So its skills need an approval
 * first.
 */
function checkMayRun(setup: Setup, verified: VerifiedSkill): void {
  const { skill, identity, origin, approval } = verified;
  checkTrusted(setup, verified);
  const own = { path: installPathOf(skill), identity, origin };
  if (skill.scope !== "workspace" || approval?.asks.some((request) => isSameSkill(request, own))) return;
  throw new SkillcellError("approval_required", "Its requirements were not checked, since that runs its code.", {
    hint: `Run \`skillcell approve ${shellWord(skill.contract.name)}\`, then \`skillcell doctor\` again.`,
  });
}

async function checkNeeds(host: Host, setup: Setup, name: string, cancellation: Cancellation): Promise<string> {
  const resolution = await setup.resolver.resolve(name);
  const checked = new Set<string>();
  for (const action of entryPoints(resolution.skill.contract)) {
    const { body, requirements } = action;
    const program = body.kind === "process" && !body.bin ? String(body.command[0]) : undefined;
    if (program === undefined && requirements.length === 0) continue;
    const subject = { ...(await setup.resolver.verify(resolution)), action };
    for (const each of requirements.filter((requirement) => !checked.has(requirement.name))) {
      if (each.check !== undefined) checkMayRun(setup, subject);
      await checkRequirement(each, subject, host, () => host.jails.get(defaultJail()), cancellation);
      checked.add(each.name);
    }
    if (program) launcherFor(program.replace(/\{\{\s*skill\.dir\s*\}\}/, "."), subject, host.contentCache);
  }
  return "";
}

/**
 * Checks each skill's manifest and requirements. The only skill code that runs is a requirement's `check`, with no
 * grant.
 */
export async function checkSkills(host: Host, setup: Setup, cancellation: Cancellation): Promise<Diagnosis[]> {
  const { skills, problems } = await listSkills(setup.catalog);
  const findings = problems.map(
    (problem): Diagnosis => ({
      area: "skills",
      subject: "manifest",
      state: "warning",
      message: describeProblem(problem),
      fix: problem.hint,
    }),
  );
  let ready = 0;
  for (const { name } of skills) {
    cancellation.throwIfCancelled();
    const finding = await attempt("skills", name, "warning", () => checkNeeds(host, setup, name, cancellation));
    if (finding.state === "ok") ready++;
    else findings.push(finding);
  }
  return [
    { area: "skills", subject: "requirements", state: "ok", message: `Met for ${ready} of ${skills.length} skills.` },
    ...findings,
  ];
}
