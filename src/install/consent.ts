import { SkillcellError } from "../contract/errors.js";
import type { Changes } from "../packages/publishing/changes.js";
import { type Signer, signersInWords } from "../packages/signing/signers.js";
import { fileChangesInWords, type ShippedChange } from "../review/changes.js";
import { type Finding, findingInWords } from "../review/finding.js";
import { blockedError, type Screening, unansweredInWords } from "./acceptance.js";
import { type AffectedAction, affectedInWords } from "./affected-actions.js";
import type { Installer } from "./installer.js";

/** One skill, as it is shown to the user for approval and in the command's report. */
export interface Proposal {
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
  /** The review's blocking findings and warnings. */
  findings?: Finding[];
  /** Set for an adopted MCP server. Its one file is generated, so nobody signs it. */
  isServer?: true;
  /** The version that this one replaces. */
  previous?: string;
  changes?: Partial<Changes> & {
    files?: ShippedChange[];
    /** The findings that the replaced version did not have. */
    newFindings?: Finding[];
    /** A unified diff of the files, with `--diff`. */
    diff?: string;
    addedPackages?: string[];
    removedPackages?: string[];
    /** Each change in an MCP server's tools, in words. */
    tools?: string[];
    signers?: { before: string; after: string };
    /**
     * The path of the sidecar that `adopt` wrote. An update never changes it, but may change the code of its actions.
     */
    contract?: string;
    affectedActions?: AffectedAction[];
  };
}

export function proposalInWords({ abilities, signers, isServer, findings = [], changes = {} }: Proposal): string[] {
  const {
    addedPermissions = [],
    removedPermissions = [],
    changedSchemas = [],
    breaks = [],
    affectedActions = [],
  } = changes;
  const packages = (label: string, list: string[] = []) => (list.length > 0 ? [`${label}: ${list.join(", ")}`] : []);
  return [
    ...(isServer
      ? []
      : [`signer: ${changes.signers ? `was ${changes.signers.before}, and is now ` : ""}${signersInWords(signers)}`]),
    ...fileChangesInWords(changes.files ?? []),
    ...(changes.newFindings?.map((finding) => `new ${findingInWords(finding)}`) ?? findings.map(findingInWords)),
    ...addedPermissions.map((permission) => `new permission: ${permission}`),
    ...removedPermissions.map((permission) => `dropped permission: ${permission}`),
    ...packages("new packages", changes.addedPackages),
    ...packages("dropped packages", changes.removedPackages),
    ...(changes.tools ?? []),
    ...changedSchemas.map((schema) => `changed schema: ${schema}`),
    ...breaks.map((line) => `breaking: ${line}`),
    ...affectedActions.map(affectedInWords),
    ...(affectedActions.length > 0 ? [`check those actions in ${changes.contract}, which is left as it is`] : []),
    ...(abilities.length > 0 ? abilities.map((line) => `it could ${line}`) : ["it asks for no permission"]),
  ];
}

/** The words of a command that does more than install, and so asks about every skill. */
export interface Framing {
  heading: string;
  notes: string[];
  question: string;
}

/** Asks one question about the approvals and the findings that block. `--yes` answers only for the approvals. */
export async function obtainConsent(
  { options, dialogue }: Installer,
  asked: Proposal[],
  screenings: Screening[] = [],
  framing?: Framing,
): Promise<void> {
  const blocked = screenings.filter(({ unanswered }) => unanswered.length > 0);
  if (blocked.length === 0 && (asked.length === 0 || options.yes)) return;
  const labelOf = ({ name, version, isServer }: Proposal) =>
    isServer && version === "0.0.0" ? name : `${name} ${version}`;
  const points = [
    ...asked.flatMap((proposal) => proposalInWords(proposal).map((line) => `${labelOf(proposal)}: ${line}`)),
    ...(framing?.notes ?? []),
  ];
  const isShown = (name: string, finding: Finding) =>
    asked.some((each) => each.name === name && (each.changes?.newFindings ?? each.findings)?.includes(finding));
  const unshown = blocked.map((each) => ({
    ...each,
    unanswered: each.unanswered.filter((one) => !isShown(each.name, one)),
  }));
  const where = options.scope === "workspace" ? "in this workspace" : "for every workspace";
  const names = [...new Set([...asked, ...blocked].map(({ name }) => `\`${name}\``))].join(", ");
  const usual = `${blocked.length > 0 ? "Accept the findings, install" : "Install"} and approve ${where}?`;
  const question = blocked.length === 0 && framing ? framing.question : usual;
  if (
    await dialogue.confirm?.(
      framing?.heading ?? `To install ${names}:`,
      [...points, ...unansweredInWords(unshown)],
      question,
    )
  )
    return;
  if (blocked.length > 0) throw blockedError(blocked);
  throw new SkillcellError(
    "approval_required",
    `${framing?.heading ?? `Installing ${names} needs approval.`}\n${points.map((line) => `  ${line}`).join("\n")}`,
    {
      hint: `Nothing was changed. Add \`--yes\` to approve that ${where}.`,
      details: { skills: asked },
    },
  );
}
