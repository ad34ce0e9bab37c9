import { relative } from "node:path";
import { installPathOf, type Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { isPathReference, parseReference } from "../contract/reference.js";
import { isInside, realPath } from "../disk/paths.js";
import { pathFrom } from "../manifest/skill-files.js";
import type { Authority } from "../policy/authority.js";
import { looksSecret } from "../policy/sensitive-paths.js";
import type { Setup } from "./resolver.js";

function pathOf(text: string): string | undefined {
  const reference = isPathReference(text) ? parseReference(text) : undefined;
  return reference && "path" in reference ? reference.path : undefined;
}

/** Whether a skill may load what this reference names without the user's approval. */
export function isFreeToLoad({ catalog }: Setup, caller: Pick<Skill, "path">, reference: string): boolean {
  const path = pathOf(reference);
  if (path === undefined) return true;
  const real = realPath(pathFrom(caller, path));
  return (isInside(caller.path, real) && !looksSecret(relative(caller.path, real))) || catalog.isFreelyReadable(real);
}

/**
 * Loading a skill reads files, and its errors quote them to the caller. So a path outside the places that hold skills
 * needs the user's approval, and the refusal is the same whatever is at that path.
 */
export function checkCalledPath(setup: Setup, caller: Skill, authority: Authority, reference: string): void {
  if (isFreeToLoad(setup, caller, reference)) return;
  const path = pathOf(reference);
  const approved = authority.isApproved
    ? authority.approved.filter((request) => request.path === installPathOf(caller))
    : [];
  const accepted = [...authority.allow, ...approved.flatMap(({ permissions }) => permissions)];
  if (accepted.some(({ kind, target = "" }) => kind === "skill" && pathOf(target) === path)) return;
  throw new SkillcellError(
    "approval_required",
    `\`${caller.contract.name}\` needs approval to call \`${path}\`, which is outside the places that hold skills.`,
    {
      hint: "Approve the outermost skill with `skillcell approve`, or add `--yes` for one run.",
      details: { permissions: [`skill:${path}`] },
    },
  );
}
