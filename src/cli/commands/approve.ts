import { listSkills } from "../../catalog/listing.js";
import { SkillcellError } from "../../contract/errors.js";
import { formatPermission } from "../../contract/permission.js";
import { approvalKeyOf } from "../../manifest/skill-files.js";
import { needsApproval } from "../../policy/asks.js";
import { asksInWords } from "../../policy/plain-words.js";
import { draftApproval, type Terms } from "../../runtime/approve.js";
import { resolve, verify } from "../../runtime/resolution.js";
import type { Command, Invocation, Report } from "../command.js";
import { fetchedReference } from "../install/package-reference.js";
import { oneLine } from "../terminal.js";

interface Flags extends Terms {
  all?: boolean;
  revoke?: boolean;
}

/** A skill that no longer loads can still lose its approval. */
async function revoke(invocation: Invocation<Flags>): Promise<Report> {
  const { host, args, flags } = invocation;
  const entries = flags.all ? (await invocation.setup.catalog.scan()).entries : [];
  for (const typed of args) {
    const reference = await fetchedReference(invocation, typed);
    entries.push(await invocation.setup.catalog.locate(reference));
  }
  const revoked = entries
    .filter((entry) => host.approvals.revoke(approvalKeyOf(entry)))
    .map(({ name, path }) => ({ name, path }));
  const text = revoked.map(({ name }) => `Revoked the approval of \`${name}\`.`).join("\n");
  return { data: { revoked }, text: text || "There was no approval to revoke." };
}

async function grant(invocation: Invocation<Flags>): Promise<Report> {
  const { host, args, flags } = invocation;
  const listed = flags.all ? (await listSkills(invocation.setup.catalog)).skills.map(({ name }) => name) : [];
  const drafts = [];
  for (const typed of [...args, ...listed]) {
    const reference = await fetchedReference(invocation, typed);
    const { setup } = invocation;
    const verified = await verify(host, await resolve(host, setup, reference));
    const approval = await draftApproval(host, setup, verified, flags);
    const isWanted =
      !flags.all || approval.deny.length > 0 || approval.asks.some((ask) => needsApproval(ask, host.workspace));
    if (isWanted) drafts.push({ skill: verified.skill, approval });
  }
  const approved = drafts.map(({ skill, approval }) => {
    const { contract, path } = skill;
    host.approvals.set(approvalKeyOf(skill), approval);
    const permissions = approval.asks[0]?.permissions.map(formatPermission) ?? [];
    return {
      name: contract.name,
      path,
      permissions,
      deny: approval.deny.map(formatPermission),
      abilities: asksInWords(approval.asks, host.workspace),
    };
  });
  const sections = approved.map(({ name, abilities, deny }) => {
    const lines = [...abilities, ...deny.map((denied) => `never use \`${denied}\``)].map(
      (line) => `  ${oneLine(line)}`,
    );
    return `Approved \`${name}\` in this workspace. ${lines.length > 0 ? `It can:\n${lines.join("\n")}` : "It asks for nothing."}`;
  });
  return { data: { approved }, text: sections.join("\n") || "No skill here needs approval." };
}

export const approve: Command<Flags> = {
  name: "approve",
  args: "[skills...]",
  summary: "Approve what a skill asks for, in this workspace, until its files change.",
  flags: [
    { usage: "--allow <permission>", help: "Add a permission that the skill does not declare.", repeats: true },
    { usage: "--deny <permission>", help: "Deny a permission, at every depth.", repeats: true },
    { usage: "--dev", help: "Keep the approval through edits, until the skill asks for more." },
    { usage: "--unsandboxed", help: "Let the skill's programs run with no jail, with all of your rights." },
    { usage: "--all", help: "Every listed skill that needs approval." },
    { usage: "--revoke", help: "Take the approval back, with all that it allowed and denied." },
    { usage: "-y, --yes", help: "Accepted for scripts. This command asks no question." },
  ],
  run(invocation) {
    const { args, flags } = invocation;
    if (args.length > 0 === (flags.all === true)) {
      throw new SkillcellError("usage", "Name the skills, or give `--all`.", {
        hint: "`skillcell info <skill>` shows what one could do.",
      });
    }
    if (flags.revoke && (flags.allow || flags.deny || flags.dev || flags.unsandboxed)) {
      throw new SkillcellError("usage", "`--revoke` takes back the whole approval.", {
        hint: "To take one permission away, use `--deny` alone.",
      });
    }
    return flags.revoke ? revoke(invocation) : grant(invocation);
  },
};
