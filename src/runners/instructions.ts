import { join } from "node:path";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import { decodeText } from "../disk/files.js";
import { findFrontMatter } from "../manifest/fences.js";
import { readVerified } from "../packages/verified-file.js";
import type { Runner } from "./runner.js";

/** Nothing runs: the caller gets the text to follow, and the files that it may speak of. */
export const instructionsRunner: Runner = {
  async prepare({ skill, snapshot }) {
    const name = skill.contract.instructionsFile ?? "SKILL.md";
    const bytes = readVerified(join(skill.path, name), snapshot.files.get(name), MAX_MANIFEST_BYTES);
    const whole = decodeText(bytes).replace(/\r\n?/g, "\n");
    const parts = findFrontMatter(whole);
    const text = (typeof parts === "object" ? parts.body : whole).replace(/^\n+/, "");
    const files = [...snapshot.files.keys()].sort();
    return async () => ({ text, folder: skill.path, files });
  },
};
