import { SkillcellError } from "../contract/errors.js";
import type { Changes } from "../packages/publishing/changes.js";
import { type Signer, signersInWords } from "../packages/signing/signers.js";
import { type AffectedAction, affectedInWords } from "./affected-actions.js";
import type { Installer } from "./installer.js";

/** One skill, as it is shown to the user for approval and in the command's report. */
export interface Review {
  name: string;
  version: string;
  source: string;
  digest: string;
  path: string;
  /** The code that a script skill ships. */
  scripts?: string[];
  permissions: string[];
  abilities: string[];
  signers: Signer[];
  /** The version that this one replaces. */
  previous?: string;
  changes?: Partial<Changes> & {
    addedPackages?: string[];
    removedPackages?: string[];
    signers?: { before: string; after: string };
    /**
     * The path of the sidecar that `adopt` wrote. An update never changes it, but may change the code of its actions.
     */
    contract?: string;
    affectedActions?: AffectedAction[];
  };
}

export function reviewInWords({ abilities, signers, changes = {} }: Review): string[] {
  const {
    addedPermissions = [],
    removedPermissions = [],
    changedSchemas = [],
    breaks = [],
    affectedActions = [],
  } = changes;
  const packages = (label: string, list: string[] = []) => (list.length > 0 ? [`${label}: ${list.join(", ")}`] : []);
  return [
    `signer: ${changes.signers ? `was ${changes.signers.before}, and is now ` : ""}${signersInWords(signers)}`,
    ...addedPermissions.map((permission) => `new permission: ${permission}`),
    ...removedPermissions.map((permission) => `dropped permission: ${permission}`),
    ...packages("new packages", changes.addedPackages),
    ...packages("dropped packages", changes.removedPackages),
    ...changedSchemas.map((schema) => `changed schema: ${schema}`),
    ...breaks.map((line) => `breaking: ${line}`),
    ...affectedActions.map(affectedInWords),
    ...(affectedActions.length > 0 ? [`check those actions in ${changes.contract}, which is left as it is`] : []),
    ...(abilities.length > 0 ? abilities.map((line) => `it could ${line}`) : ["it asks for no permission"]),
  ];
}

export async function obtainConsent({ options, dialogue }: Installer, asked: Review[]): Promise<void> {
  if (asked.length === 0 || options.yes) return;
  const points = asked.flatMap((review) =>
    reviewInWords(review).map((line) => `${review.name} ${review.version}: ${line}`),
  );
  const where = options.scope === "workspace" ? "in this workspace" : "for every workspace";
  const names = asked.map(({ name }) => `\`${name}\``).join(", ");
  if (await dialogue.confirm?.(`To install ${names}:`, points, `Install and approve ${where}?`)) return;
  throw new SkillcellError(
    "approval_required",
    `Installing ${names} needs approval.\n${points.map((line) => `  ${line}`).join("\n")}`,
    {
      hint: `Nothing was changed. Add \`--yes\` to approve that ${where}.`,
      details: { skills: asked },
    },
  );
}
