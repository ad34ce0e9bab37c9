import { describeWithScripts } from "../../catalog/listing.js";
import type { SkillSelection } from "../../install/add.js";
import type { Offer } from "../../install/listing.js";
import type { Command, Report } from "../command.js";
import { ACCEPT, ALLOW_UNSIGNED, FORCE, type InstallFlags, NO_GUARD, SCOPE_FLAGS } from "../install/flags.js";
import { fitToTerminal, say, sayProblem, table } from "../terminal.js";

interface Flags extends InstallFlags, SkillSelection {
  list?: boolean;
  registry?: string;
}

async function listing(offers: Offer[]): Promise<Report> {
  const { previewSkills } = await import("../../install/preview.js");
  const { leftOutInWords } = await import("../../packages/sources/source.js");
  const previews = await Promise.all(offers.map(previewSkills));
  const skills = previews.flatMap((each) => each.skills);
  const problems = previews.flatMap((each) => each.problems);
  const leftOut = offers.flatMap((each) => each.leftOut);
  const plugins = [...new Set(skills.flatMap((each) => each.plugins))].sort();
  const rowsOf = (plugin?: string) =>
    skills
      .filter((each) => (plugin === undefined ? each.plugins.length === 0 : each.plugins.includes(plugin)))
      .map((each) => [
        ...(plugins.length > 0 ? [plugin ?? "-"] : []),
        each.selector,
        each.version,
        each.kind,
        each.permissions.join(", ") || "none",
        each.copyOf === undefined ? describeWithScripts(each) : `Repeats ${each.copyOf || "."}`,
      ]);
  const headings = [...(plugins.length > 0 ? ["PLUGIN"] : []), "NAME", "VERSION", "KIND", "PERMISSIONS", "DESCRIPTION"];
  const remarks = () => {
    for (const each of leftOut) say(leftOutInWords(each), "warning");
    for (const problem of problems) sayProblem("error", problem);
  };
  return {
    data: { skills, problems, leftOut },
    text: fitToTerminal(table([headings, ...plugins.flatMap((plugin) => rowsOf(plugin)), ...rowsOf()])),
    remarks,
  };
}

export const add: Command<Flags> = {
  name: "add",
  args: "<sources...>",
  summary: "Install skills from git, npm, a site, an archive or a folder. Lock them, and record your approval.",
  flags: [
    { usage: "-l, --list", help: "Show the source's skills, and install none." },
    {
      usage: "-s, --skill <name>",
      help: "Take this skill, or several with commas between. `<plugin>:<name>` or a path tells two of one name apart.",
      repeats: true,
    },
    { usage: "--plugin <name>", help: "Take the skills of this plugin of a marketplace. `*` is all.", repeats: true },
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
      if (flags.list) {
        const { listSource } = await import("../../install/listing.js");
        const plugins = (await import("../../install/selection.js")).splitLists(flags.plugin);
        return listing(await Promise.all(requests.map((request) => listSource(installer, request, { plugins }))));
      }
      const { add, agentsIn } = await import("../../install/add.js");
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
