import { describeWithScripts } from "../../catalog/listing.js";
import type { SkillSelection } from "../../install/add.js";
import type { SourceListing } from "../../install/candidates.js";
import type { Command, Report } from "../command.js";
import { ACCEPT, ALLOW_UNSIGNED, FORCE, type InstallFlags, NO_GUARD, SCOPE_FLAGS } from "../install/flags.js";
import { fitToTerminal, sayProblem, table } from "../terminal.js";

interface Flags extends InstallFlags, SkillSelection {
  list?: boolean;
  registry?: string;
}

async function listing(sources: SourceListing[]): Promise<Report> {
  const { previewSkills } = await import("../../install/preview.js");
  const previews = await Promise.all(sources.map(({ walker, found }) => previewSkills(walker, found)));
  const skills = previews.flatMap((each) => each.skills);
  const problems = previews.flatMap((each) => each.problems);
  const rows = skills.map((each) => [
    each.name,
    each.version,
    each.kind,
    each.permissions.join(", ") || "none",
    describeWithScripts(each),
  ]);
  const remarks = () => {
    for (const problem of problems) sayProblem("error", problem);
  };
  return {
    data: { skills, problems },
    text: fitToTerminal(table([["NAME", "VERSION", "KIND", "PERMISSIONS", "DESCRIPTION"], ...rows])),
    remarks,
  };
}

export const add: Command<Flags> = {
  name: "add",
  args: "<sources...>",
  summary: "Install skills from git, npm, an archive or a folder. Lock them, and record your approval.",
  flags: [
    { usage: "-l, --list", help: "Show the source's skills, and install none." },
    { usage: "-s, --skill <name>", help: "Take this skill, or several with commas between.", repeats: true },
    { usage: "--all", help: "Take every skill." },
    { usage: "--as <name>", help: "Install one skill under another name." },
    {
      usage: "-a, --agent <agent>",
      help: "Link it into this agent's folder, such as `claude-code`, and guard that agent. `*` is all.",
      repeats: true,
    },
    { usage: "--registry <url>", help: "The npm registry, in place of the one in your npm settings." },
    NO_GUARD,
    ...SCOPE_FLAGS,
    { usage: "-y, --yes", help: "Approve what is shown, and ask nothing. Without `--skill`, take every skill." },
    ACCEPT,
    FORCE,
    ALLOW_UNSIGNED,
  ],
  async run(invocation) {
    const { args, flags } = invocation;
    const { outcomeReport, withInstaller } = await import("../install/session.js");
    const { checkNotAmbiguous, parseSource } = await import("../../packages/sources/parse.js");
    for (const typed of args) checkNotAmbiguous(typed, process.cwd());
    return withInstaller({ ...invocation, flags: { ...flags, onlyReads: flags.list } }, async (installer) => {
      const requests = args.map((typed) => parseSource(typed, process.cwd(), installer.layout.base, flags.registry));
      // The sources download while the parsers load. A failed download is reported later, when that source is read.
      void Promise.allSettled(requests.map((request) => installer.sources.open(request)));
      const { add, agentsIn, listSource } = await import("../../install/add.js");
      if (flags.list) return listing(await Promise.all(requests.map((request) => listSource(installer, request))));
      const offer = () => import("../install/guard-offer.js");
      const work = async () => {
        const outcome = await add(installer, requests, flags);
        if (!flags.agent && outcome.installed.some(({ scripts }) => scripts?.length))
          (await offer()).warnOfReaders(invocation.host.home, installer);
        return outcomeReport(outcome, "Added");
      };
      if (!flags.agent) return work();
      const chosen = { agents: agentsIn(flags.agent), onlyPresent: flags.agent.includes("*") };
      return (await offer()).withGuard(invocation, installer, chosen, work);
    });
  },
};
