import { join } from "node:path";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import { decodeText } from "../disk/files.js";
import { findFrontMatter } from "../manifest/fences.js";
import { readVerified } from "../packages/verified-file.js";
import type { Runner, Subject } from "./runner.js";

/** A `SKILL.md` without its front matter. */
export function instructionsOf({ skill, snapshot }: Pick<Subject, "skill" | "snapshot">): string {
  const name = skill.contract.instructionsFile ?? "SKILL.md";
  const bytes = readVerified(join(skill.path, name), snapshot.files.get(name), MAX_MANIFEST_BYTES);
  const whole = decodeText(bytes).replace(/\r\n?/g, "\n");
  const parts = findFrontMatter(whole);
  return (typeof parts === "object" ? parts.body : whole).replace(/^\n+/, "");
}

/** No code runs: the caller receives the instructions, and the list of files that they may refer to. */
export const instructionsRunner: Runner = {
  async prepare({ skill, snapshot }) {
    const text = instructionsOf({ skill, snapshot });
    const files = [...snapshot.files.keys()].sort();
    return async () => ({ text, folder: skill.path, files });
  },
};
