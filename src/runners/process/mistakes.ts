import { basename, join, posix } from "node:path";
import type { Body } from "../../contract/contract.js";
import { MB } from "../../contract/units.js";
import { readVerified } from "../../packages/verified-file.js";
import { shebangOf } from "../../sandbox/jail/files/programs.js";
import type { Subject } from "../runner.js";
import { SHELLS } from "./launcher.js";

const SKILL_DIR = /^\{\{\s*skill\.dir\s*\}\}\//;

/** A fault in a command that the program's own error would not explain. */
export function likelyMistake({ skill, action, snapshot }: Omit<Subject, "borrowed">): string | undefined {
  const [first = "", ...rest] = (action.body as Body & { kind: "process" }).command.flat();
  const nameOf = (word: string) => posix.normalize(word.replace(SKILL_DIR, ""));
  const isScript = snapshot.files.has(nameOf(first));
  const word = isScript ? first : (rest.find((each) => !each.startsWith("-")) ?? "");
  const [name, path] = [nameOf(word), join(skill.path, nameOf(word))];
  if (!snapshot.files.has(name)) return undefined;
  if (!isScript && !SKILL_DIR.test(word))
    return `A program runs in the current folder, so \`${word}\` is not the skill's own file. Write \`"{{ skill.dir }}/${name}"\`.`;
  const interpreter = isScript ? (shebangOf(path)?.[0] ?? (name.endsWith(".sh") ? "sh" : "")) : first;
  if (!SHELLS.test(basename(interpreter))) return undefined;
  const bytes = readVerified(path, snapshot.files.get(name), 256 * MB);
  return /^[^\n]*\r\n/.test(new TextDecoder().decode(bytes.subarray(0, MB)))
    ? `\`${name}\` has CRLF line ends, which a shell takes for a part of each command. Save it with LF.`
    : undefined;
}
