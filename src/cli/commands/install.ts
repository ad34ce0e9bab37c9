import { SkillcellError } from "../../contract/errors.js";
import { type Command, typedPath } from "../command.js";
import { ACCEPT, ASKS_NOTHING, FORCE, type InstallFlags, SCOPE_FLAGS } from "../install/flags.js";

interface Flags extends InstallFlags {
  frozen?: boolean;
  import?: string | true;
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
    ASKS_NOTHING,
  ],
  async run(invocation) {
    const { host, flags } = invocation;
    if (flags.frozen && (flags.import || flags.force))
      throw new SkillcellError("usage", "`--frozen` goes with neither `--import` nor `--force`.");
    const { withInstaller } = await import("../install/session.js");
    const skills = await withInstaller(invocation, async (installer) => {
      if (!flags.import) return (await import("../../install/restore.js")).restore(installer, flags.frozen === true);
      const path = typedPath(flags.import === true ? "skills-lock.json" : flags.import, host);
      const imported = await (await import("../../install/import.js")).importSkillsLock(installer, path);
      if (!imported) throw new SkillcellError("not_found", `There is no \`${path}\` to import.`);
      return imported;
    });
    const { findingInWords } = await import("../../review/finding.js");
    const written = skills
      .filter(({ isWritten }) => isWritten)
      .map(({ name, version, findings }) =>
        [`Installed ${name} ${version}`, ...findings.map(findingInWords)].join("\n  "),
      );
    const summary = `${skills.length} locked, ${written.length} written.`;
    const reminder = written.length > 0 ? " Nothing is approved by this: see `skillcell approve`." : "";
    return { data: { ok: true, skills }, text: [...written, summary + reminder].join("\n") };
  },
};
