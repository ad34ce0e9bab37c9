import { listSkills } from "../../catalog/listing.js";
import type { Skill } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { formatPermission } from "../../contract/permission.js";
import { getRun, withNested } from "../../history/queries.js";
import { withheldTools } from "../../inspect/server-tools.js";
import { approvalKeyOf } from "../../manifest/skill-files.js";
import { needsApproval } from "../../policy/permission-requests.js";
import { permissionsInWords, requestsInWords } from "../../policy/plain-words.js";
import { type ApprovalOptions, draftApproval, readPermissionFlags } from "../../resolution/draft-approval.js";
import type { Command, Invocation, Report } from "../command.js";
import { fetchedReference } from "../install/package-reference.js";
import { oneLine } from "../terminal.js";

interface Flags extends ApprovalOptions {
  all?: boolean;
  revoke?: boolean;
  fromRun?: string;
  yes?: boolean;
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

/**
 * Returns the permissions that a run was refused, after a person agrees to them. Agreement is needed because the skill
 * chose this list, by what it attempted.
 */
async function refusedIn(
  { host, setup, flags, canAsk, signal }: Invocation<Flags>,
  id: string,
  skill: Skill,
): Promise<string[]> {
  const { name } = skill.contract;
  const run = getRun(host.history.settled(), id);
  const own = withNested(run).filter(({ path, workspace }) => path === skill.path && workspace === host.workspace);
  if (own.length === 0)
    throw new SkillcellError("usage", `That run is not one of \`${name}\` in this workspace.`, {
      hint: `\`skillcell runs list --skill ${name}\` shows those.`,
    });
  const allow = [...new Set(own.flatMap(({ refused = [] }) => refused.map(({ permission }) => permission)))];
  if (allow.length === 0)
    throw new SkillcellError("not_found", `That run of \`${name}\` was refused nothing that a permission would allow.`);
  if (flags.yes) return allow;
  const abilities = permissionsInWords(readPermissionFlags(setup, { allow }).allow, host.workspace);
  const heading = `\`${name}\` was refused these in that run. It would be able to:`;
  if (canAsk && (await (await import("../questions.js")).askYesOrNo(heading, abilities, "Allow them?", signal)))
    return allow;
  throw new SkillcellError("approval_required", `${heading} ${abilities.join("; ")}.`, {
    hint: "Add `-y` to allow them all, or name some with `--allow`.",
    details: { permissions: allow },
  });
}

async function grant(invocation: Invocation<Flags>): Promise<Report> {
  const { host, args, flags } = invocation;
  const listed = flags.all ? (await listSkills(invocation.setup.catalog)).skills.map(({ name }) => name) : [];
  const drafts = [];
  for (const typed of [...args, ...listed]) {
    const reference = await fetchedReference(invocation, typed);
    const { setup } = invocation;
    const verified = await setup.resolver.resolveAndVerify(reference);
    const offered = flags.fromRun === undefined ? [] : await refusedIn(invocation, flags.fromRun, verified.skill);
    const approval = await draftApproval(setup, verified, {
      ...flags,
      allow: [...(flags.allow ?? []), ...offered],
    });
    const isWanted =
      !flags.all || approval.deny.length > 0 || approval.asks.some((ask) => needsApproval(ask, host.workspace));
    // Someone who changes a permission, or approves many skills, has not asked to accept a server's new descriptions.
    const tools =
      flags.all || flags.fromRun || flags.allow || flags.deny ? undefined : withheldTools(host.home, verified.skill);
    if (isWanted) drafts.push({ skill: verified.skill, approval, tools });
  }
  const approved = drafts.map(({ skill, approval, tools }) => {
    const { contract, path } = skill;
    host.approvals.set(approvalKeyOf(skill), approval);
    tools?.accept();
    const permissions = approval.asks[0]?.permissions.map(formatPermission) ?? [];
    return {
      name: contract.name,
      path,
      permissions,
      deny: approval.deny.map(formatPermission),
      abilities: requestsInWords(approval.asks, host.workspace),
      toolChanges: tools?.changes,
    };
  });
  const sections = approved.map(({ name, abilities, deny, toolChanges = [] }) => {
    const lines = [...abilities, ...deny.map((denied) => `never use \`${denied}\``)].map(
      (line) => `  ${oneLine(line)}`,
    );
    const accepted = toolChanges.map((line) => `\nAccepted the ${oneLine(line)}`).join("");
    return `Approved \`${name}\` in this workspace. ${lines.length > 0 ? `It can:\n${lines.join("\n")}` : "It asks for nothing."}${accepted}`;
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
    { usage: "--from-run <id>", help: "Offer to add what that run was refused. The id `last` is the newest run." },
    { usage: "--writes <how>", help: "`direct` turns staging off for the skill's programs, and `staged` turns it on." },
    { usage: "--dev", help: "Keep the approval through edits, until the skill asks for more." },
    { usage: "--unsandboxed", help: "Let the skill's programs run with no jail, with all of your rights." },
    { usage: "--all", help: "Every listed skill that needs approval." },
    { usage: "--revoke", help: "Take the approval back, with all that it allowed and denied." },
    { usage: "-y, --yes", help: "Add what `--from-run` offers, without asking." },
  ],
  run(invocation) {
    const { args, flags } = invocation;
    if (args.length > 0 === (flags.all === true)) {
      throw new SkillcellError("usage", "Name the skills, or give `--all`.", {
        hint: "`skillcell info <skill>` shows what one could do.",
      });
    }
    if (flags.writes !== undefined && !["direct", "staged"].includes(flags.writes))
      throw new SkillcellError("usage", "`--writes` takes `direct` or `staged`.");
    if (flags.fromRun !== undefined && args.length !== 1)
      throw new SkillcellError("usage", "`--from-run` goes with one skill.");
    if (
      flags.revoke &&
      (flags.fromRun || flags.writes || flags.allow || flags.deny || flags.dev || flags.unsandboxed)
    ) {
      throw new SkillcellError("usage", "`--revoke` takes back the whole approval.", {
        hint: "To take one permission away, use `--deny` alone.",
      });
    }
    return flags.revoke ? revoke(invocation) : grant(invocation);
  },
};
