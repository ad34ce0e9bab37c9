import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { listOf } from "../contract/nearest.js";
import { contractOf } from "../packages/sources/discover.js";
import { parseSource } from "../packages/sources/parse.js";
import { checkAdmissible } from "./admission.js";
import { type Candidate, candidatesFrom, storedCopyOf } from "./candidates.js";
import type { Installer } from "./installer.js";
import { listSource } from "./listing.js";
import { withUsed } from "./uses.js";

/**
 * Fetches `npm:name[:action][@range]` and the skills that it uses into the store, and returns a reference that runs it
 * from there. Each skill gets a virtual install path named after its publisher, so its approval lasts across versions.
 */
export async function fetchToRun(installer: Installer, typed: string): Promise<string> {
  const { host, layout } = installer;
  const [, name = typed, action = "", range = ""] = /^(npm:@?[^:@]+)(:[^:@/]+)?(@.+)?$/.exec(typed) ?? [];
  const { listing, own, skills } = await listSource(installer, parseSource(name + range, layout.base, layout.base));
  const found = own ? [own] : skills.filter(({ copyOf }) => !copyOf);
  if (found.length === 0) contractOf(undefined, name);
  if (found.length > 1) {
    throw new SkillcellError("usage", `\`${name}\` holds several skills: ${listOf(found.map((each) => each.name))}.`, {
      hint: `Install the ones that you want with \`skillcell add ${name}\`.`,
    });
  }
  const candidates = await withUsed(installer, await candidatesFrom(installer, listing, found), undefined);
  for (const candidate of candidates) await checkAdmissible(installer, candidate);
  // Stored approvals are keyed by these paths, so their spelling must not change.
  const installPathOf = ({ origin, path }: Candidate) =>
    origin ? join(host.home, "store", "seats", origin) : `${path}-seat`;
  await host.showCopies(
    candidates.map((each) => ({ ...storedCopyOf(each, installPathOf(each), "user"), reference: name + range })),
  );
  return installPathOf(candidates[0] as Candidate) + action;
}
