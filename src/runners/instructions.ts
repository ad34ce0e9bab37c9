import { join } from "node:path";
import { isRecord } from "../contract/json.js";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import { decodeText } from "../disk/files.js";
import { findFrontMatter } from "../manifest/fences.js";
import { fillPlaceholders } from "../manifest/placeholders.js";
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

/** The instructions for a model that gets the user's request in a message of its own, and finds the arguments there. */
export function instructionsToFollow({ skill, snapshot }: Pick<Subject, "skill" | "snapshot">): string {
  return fillPlaceholders(instructionsOf({ skill, snapshot }), {
    folder: skill.path,
    workspace: ".",
    names: skill.contract.argumentNames,
    typed: "<the arguments in the user's request>",
    wordAt: (position) => `<argument ${position + 1} in the user's request>`,
  });
}

/** No code runs: the caller receives the instructions, and the list of files that they may refer to. */
export const instructionsRunner: Runner = {
  async prepare({ skill, snapshot }, { workspace }) {
    const text = instructionsOf({ skill, snapshot });
    const files = [...snapshot.files.keys()].sort();
    const values = { folder: skill.path, workspace, names: skill.contract.argumentNames };
    return async ({ input }) => {
      const typed = isRecord(input) && typeof input.arguments === "string" ? input.arguments.trim() : "";
      return { text: fillPlaceholders(text, { ...values, typed }), folder: skill.path, files };
    };
  },
};
