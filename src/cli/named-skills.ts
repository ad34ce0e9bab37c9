import type { CatalogEntry } from "../catalog/scan.js";
import { SkillcellError } from "../contract/errors.js";
import { isPathReference } from "../contract/reference.js";
import { type Invocation, typedPath } from "./command.js";

/** The skills that the arguments name or hold. With none, this folder's skill, or else the workspace's. */
export async function namedSkills({ host, setup: { catalog }, args }: Invocation<object>): Promise<CatalogEntry[]> {
  const found: CatalogEntry[] = [];
  for (const typed of args.length > 0 ? args : [undefined]) {
    const isPath = typed !== undefined && (isPathReference(typed) || /[\\/]/.test(typed));
    let entries =
      typed === undefined || isPath
        ? await catalog.under(typedPath(typed ?? ".", host))
        : [await catalog.locate(typed)];
    // A project's own `bin` is a skill only once it has printed a contract.
    const isSkillHere = entries[0]?.path === process.cwd() && entries[0].contract?.package?.isProbed !== false;
    if (typed === undefined && !isSkillHere) {
      entries = (await catalog.scan()).entries.filter(({ scope }) => scope === "workspace");
    }
    if (entries.length === 0) {
      const message = typed === undefined ? "This workspace has no skills." : `There is no skill at \`${typed}\`.`;
      throw new SkillcellError("not_found", message, {
        hint: "Give a skill's name or folder, or make one with `skillcell init`.",
      });
    }
    found.push(...entries);
  }
  return found;
}
