import { SkillcellError } from "../../contract/errors.js";
import type { Command } from "../command.js";
import { ACCEPT, ALLOW_UNSIGNED, FORCE, type InstallFlags, SCOPE_FLAGS, YES } from "../install/flags.js";

interface Flags extends InstallFlags {
  canary?: string;
  margin?: string;
  promote?: boolean;
}

function shareOf(flag: string, text: string, least: number): number {
  const percent = Number(/^(\d+(?:\.\d+)?) ?%$/.exec(text)?.[1] ?? Number.NaN);
  if (percent >= least && percent <= 100) return percent / 100;
  throw new SkillcellError("usage", `\`${flag} ${text}\` is not a percentage from ${least}% to 100%.`, {
    hint: `Write it like \`${flag} 10%\`.`,
  });
}

export const update: Command<Flags> = {
  name: "update",
  args: "[skills...]",
  summary: "Install newer versions, and show what changes in instructions, code, permissions, schemas and signer.",
  flags: [
    { usage: "--diff", help: "Show the changed lines too, before any question." },
    { usage: "--dry-run", help: "Show what would change, and change nothing." },
    { usage: "--canary <share>", help: "Send only this share of calls, such as `10%`, to the new version." },
    {
      usage: "--margin <share>",
      help: "Roll a canary back once its error rate is this far above the old version's. By default, `10%`.",
    },
    { usage: "--promote", help: "End a canary by installing its version." },
    ...SCOPE_FLAGS,
    YES,
    ACCEPT,
    FORCE,
    ALLOW_UNSIGNED,
  ],
  async run(invocation) {
    const { args, flags } = invocation;
    if (flags.canary === undefined ? flags.margin !== undefined : flags.promote)
      throw new SkillcellError("usage", "`--margin` goes with `--canary`, and `--promote` with neither.");
    if (flags.dryRun && (flags.promote || flags.canary !== undefined))
      throw new SkillcellError("usage", "`--dry-run` goes with neither `--canary` nor `--promote`.");
    const { outcomeReport, withInstaller } = await import("../install/session.js");
    const canaries = () => import("../../install/canary.js");
    return withInstaller(invocation, async (installer) => {
      if (flags.promote) return outcomeReport(await (await canaries()).promote(installer, args), "Promoted");
      if (flags.canary === undefined)
        return outcomeReport(
          await (await import("../../install/update.js")).update(installer, args),
          flags.dryRun ? "Would update" : "Updated",
        );
      const { margin = "10%", canary } = flags;
      const outcome = await (await canaries()).startCanary(
        installer,
        args,
        shareOf("--canary", canary, 0.01),
        shareOf("--margin", margin, 0),
      );
      const report = outcomeReport(outcome, `Sending ${canary} of calls to`);
      const rule = `It is rolled back if its error rate passes the old version's by ${margin}. \`skillcell runs stats\` compares them.`;
      return outcome.installed.length > 0 ? { ...report, text: `${report.text}\n${rule}` } : report;
    });
  },
};
