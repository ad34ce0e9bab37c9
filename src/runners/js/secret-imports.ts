import { SkillcellError } from "../../contract/errors.js";
import type { Program } from "../runner.js";

/** One bundle serves every grant, so it is each call that is refused where a file in it looks like the user's secret. */
export function maskSecretImports([path]: string[], program: Program): Program {
  if (path === undefined) return program;
  const masked: Program = async (execution) => {
    if (!execution.grant.masksSecrets) return program(execution);
    const message = `The skill may not import \`${path}\`: it may hold secrets, and the skill is not approved.`;
    const hint = "Approve the skill with `skillcell approve`, or add `--yes` for one run.";
    throw new SkillcellError("permission_denied", message, { hint, details: { resource: path } });
  };
  return Object.assign(masked, program);
}
