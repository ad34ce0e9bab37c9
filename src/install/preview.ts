import { extname } from "node:path";
import { type Contract, entryPoints, type Kind } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { formatPermission } from "../contract/permission.js";
import type { Problem } from "../contract/problem.js";
import { isCode, SCRIPT_PERMISSIONS } from "../manifest/script-skill.js";
import { permissionsOf } from "../packages/publishing/changes.js";
import { checkPortable, type TreeWalker } from "../packages/sources/tree.js";
import type { FileMap } from "../packages/store/files.js";
import type { Offer } from "./listing.js";
import { selectorOf } from "./selection.js";

/* What a skill would get if it were installed. `add`, `add --list` and a registry search all report it from here. */

interface Access {
  /** The code that a script skill ships. */
  scripts?: string[];
  /** What the contract declares, or a script skill's default grant. */
  permissions: string[];
}

export interface SkillPreview extends Access {
  name: string;
  version: string;
  kind: Kind;
  description: string;
  /** The skill's folder within the source. */
  path: string;
}

interface ListedSkill extends SkillPreview {
  /** What to pass to `--skill` for this skill alone. */
  selector: string;
  plugins: string[];
  /** The path of the skill that this one repeats. */
  copyOf?: string;
}

const isOnlyInstructions = (contract: Contract): boolean =>
  entryPoints(contract).every(({ body }) => body.kind === "instructions");

export function accessOf(contract: Contract, files: FileMap): Access {
  const hasManifest = [...files.keys()].some((name) => /^skills?\.(?:ya?ml|json)$/i.test(name));
  const shipped = hasManifest || !isOnlyInstructions(contract) ? [] : [...files];
  const scripts = shipped.flatMap(([name, { bytes }]) => (isCode(name, () => bytes) ? name : [])).sort();
  if (scripts.length > 0) return { scripts, permissions: SCRIPT_PERMISSIONS.map(formatPermission) };
  return { permissions: permissionsOf(contract).map(formatPermission) };
}

/** A skill's files, with content only where the name has no extension, since only those need it to be known as code. */
async function outlineOf(walker: TreeWalker, paths: Map<string, string>): Promise<FileMap> {
  const [read] = await walker.read([new Map([...paths].filter(([name]) => extname(name) === ""))]);
  const unread = { bytes: Buffer.alloc(0), isExecutable: false };
  return new Map(Array.from(paths.keys(), (name) => [name, read?.get(name) ?? unread]));
}

/** Describes the skills in a source. One that cannot be loaded or read is reported as a problem, and hides no other. */
export async function previewSkills(offer: Offer): Promise<{ skills: ListedSkill[]; problems: Problem[] }> {
  const skills: ListedSkill[] = [];
  const problems = offer.skills.flatMap(({ errors }) => errors);
  for (const skill of offer.skills) {
    const { contract, path, plugins, copyOf, listing } = skill;
    if (!contract) continue;
    const { name, version, kind, description } = contract;
    try {
      const paths = listing.walker.list(path, () => undefined);
      checkPortable(name, paths.keys());
      const files: FileMap = isOnlyInstructions(contract) ? await outlineOf(listing.walker, paths) : new Map();
      const place = { path, selector: selectorOf(offer, skill), plugins, copyOf: copyOf?.path };
      skills.push({ name, version, kind, description, ...place, ...accessOf(contract, files) });
    } catch (error) {
      if (!(error instanceof SkillcellError) || error.code === "cancelled") throw error;
      problems.push({ path: path || name, message: error.message, hint: error.hint });
    }
  }
  return { skills, problems };
}
