import { SkillcellError } from "../../contract/errors.js";
import type { Restored } from "../../install/install.js";
import type { Installer } from "../../install/installer.js";
import { type Command, type Invocation, type Report, typedPath } from "../command.js";
import { ACCEPT, FORCE, type InstallFlags, NO_GUARD, SCOPE_FLAGS } from "../install/flags.js";

interface Flags extends InstallFlags {
  frozen?: boolean;
  import?: string | true;
}

async function restored({ host, flags }: Invocation<Flags>, installer: Installer): Promise<Restored[]> {
  if (!flags.import) return (await import("../../install/restore.js")).restore(installer, flags.frozen === true);
  const path = typedPath(flags.import === true ? "skills-lock.json" : flags.import, host);
  const imported = await (await import("../../install/import.js")).importSkillsLock(installer, path);
  if (!imported) throw new SkillcellError("not_found", `There is no \`${path}\` to import.`);
  return imported;
}

async function restoreAll(invocation: Invocation<Flags>, installer: Installer): Promise<Report> {
  const skills = await restored(invocation, installer);
  const { findingInWords } = await import("../../review/finding.js");
  const written = skills
    .filter(({ isWritten }) => isWritten)
    .map(({ name, version, findings }) =>
      [`Installed ${name} ${version}`, ...findings.map(findingInWords)].join("\n  "),
    );
  const summary = `${skills.length} locked, ${written.length} written.`;
  // A clone may already hold the skills' files, so the reminder cannot depend on what was written.
  const { unapprovedAmong } = await import("../../inspect/readiness.js");
  const unapproved = await unapprovedAmong(
    invocation.host,
    skills.map(({ name }) => name),
  );
  const reminder =
    unapproved.length > 0 ? [`Some still need your approval: skillcell approve ${unapproved.join(" ")}`] : [];
  return { data: { ok: true, skills }, text: [...written, summary, ...reminder].join("\n") };
}

export const install: Command<Flags> = {
  name: "install",
  summary: "Restore exactly what `skillcell.lock` names. With no lock file, import the `skills` CLI's.",
  flags: [
    { usage: "--frozen", help: "Fail on any drift between the lock file and what is installed." },
    { usage: "--import [file]", help: "Add the skills of a `skills-lock.json` to the lock file." },
    ...SCOPE_FLAGS,
    ACCEPT,
    FORCE,
    NO_GUARD,
    { usage: "-y, --yes", help: "Guard the agents that the lock file names, and ask nothing. It approves no skill." },
  ],
  async run(invocation) {
    const { flags } = invocation;
    if (flags.frozen && (flags.import || flags.force))
      throw new SkillcellError("usage", "`--frozen` goes with neither `--import` nor `--force`.");
    const { withInstaller } = await import("../install/session.js");
    return withInstaller(invocation, async (installer) => {
      const work = () => restoreAll(invocation, installer);
      const agents = [...installer.state.lock.skills.values()].flatMap((entry) => entry.agents ?? []);
      if (agents.length === 0) return work();
      // The lock file names the agents of the whole team, and this user may have only some of them.
      const { withGuard } = await import("../install/guard-offer.js");
      return withGuard(invocation, installer, { agents, onlyPresent: true }, work);
    });
  },
};
