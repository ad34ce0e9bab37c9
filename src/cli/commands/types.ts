import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { TYPES_FILE, TYPES_HEADER, typesOf } from "../../authoring/types.js";
import { SkillcellError } from "../../contract/errors.js";
import { reasonOf } from "../../disk/files.js";
import { type Command, typedReference } from "../command.js";

interface Flags {
  write?: boolean;
  out?: string;
}

function writeTypes(path: string, source: string): void {
  try {
    const isOthers = existsSync(path) && !readFileSync(path, "utf8").includes(TYPES_HEADER);
    if (isOthers) throw new Error("it holds something that this command did not write");
    writeFileSync(path, source);
  } catch (error) {
    throw new SkillcellError("conflict", `Cannot write \`${path}\`: ${reasonOf(error)}.`, {
      hint: "Name another file with `--out`.",
    });
  }
}

export const types: Command<Flags> = {
  name: "types",
  args: "[skill]",
  summary: "Print TypeScript types for a skill's input and output, and for `context`. By default: this folder's skill.",
  flags: [
    { usage: "--write", help: `Write them to \`${TYPES_FILE}\` in the skill's folder.` },
    { usage: "--out <file>", help: "Write them to this file." },
  ],
  async run({ host, setup, args: [typed = "."], flags }) {
    const { skill } = await setup.catalog.resolve(typedReference(typed, host));
    if (skill.contract.package?.isProbed === false) {
      throw new SkillcellError(
        "not_found",
        `\`${skill.path}\` has no manifest, and its \`bin\` has printed no contract.`,
        {
          hint: "Name a skill. A package that prints its contract is asked for it on its first run.",
        },
      );
    }
    const source = typesOf(skill.contract);
    const path = flags.out === undefined ? flags.write && join(skill.path, TYPES_FILE) : resolve(flags.out);
    if (path) writeTypes(path, source);
    return { data: { types: source, path }, text: path ? `Wrote ${path}` : source };
  },
};
