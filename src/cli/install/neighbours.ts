import type { Catalog } from "../../catalog/catalog.js";
import { type Contract, entryPoints } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { listOf } from "../../contract/nearest.js";
import { parseReference } from "../../contract/reference.js";

function calledNames(contract: Contract): Set<string> {
  const names = entryPoints(contract)
    .filter(({ body }) => body.kind === "workflow" || body.kind === "prompt")
    .flatMap(({ permissions }) => permissions)
    .flatMap(({ kind, target }) => (kind === "skill" && target && !target.includes("*") ? parseReference(target) : []))
    .flatMap((reference) => ("name" in reference ? reference.name : []));
  return new Set(names);
}

/** The steps and tools that only this workspace has. Each must be in `uses`, or nobody else could run the skill. */
export async function usedWorkspaceSkills(catalog: Catalog, contract: Contract): Promise<string[]> {
  const { entries } = await catalog.scan();
  const local = [...calledNames(contract)].filter((name) => {
    const named = entries.filter((entry) => entry.name === name);
    return name !== contract.name && named.length > 0 && named.every(({ scope }) => scope === "workspace");
  });
  const missing = local.filter((name) => !Object.hasOwn(contract.uses, name));
  if (missing.length === 0) return local;
  const uses = missing.map((name) => `${name}: "npm:<its package>"`).join(", ");
  throw new SkillcellError(
    "invalid_manifest",
    `\`${contract.name}\` calls ${listOf(missing)}, which whoever installs it would not have.`,
    { hint: `Publish each, and name it in the manifest: \`uses: { ${uses} }\`.` },
  );
}
