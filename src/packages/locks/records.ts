import { SkillcellError, systemCode } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { MB } from "../../contract/units.js";
import { decodeText, readBounded, reasonOf } from "../../disk/files.js";

const FORMAT_VERSION = 1;

/** Returns `undefined` for a file that does not exist. Any other failure to read is an error. */
export function readIfPresent(path: string): string | undefined {
  try {
    return decodeText(readBounded(path, 64 * MB));
  } catch (error) {
    if (systemCode(error) === "ENOENT" || systemCode(error) === "ENOTDIR") return undefined;
    throw new SkillcellError("invalid_config", `Cannot read \`${path}\`: ${reasonOf(error)}.`);
  }
}

/**
 * Reads a versioned JSON file of the home folder, such as a ledger or a trusted key. A damaged file is an error,
 * because treating it as absent could drop a revocation.
 */
export function readRecord<Value>(path: string, hint: string): Value | undefined {
  const text = readIfPresent(path);
  if (text === undefined) return undefined;
  let stored: unknown;
  try {
    stored = JSON.parse(text);
    if (!isRecord(stored) || typeof stored.version !== "number") throw new Error("a part of it is missing");
  } catch (error) {
    throw new SkillcellError("invalid_config", `Cannot read \`${path}\`: ${reasonOf(error)}.`, { hint });
  }
  if (stored.version === FORMAT_VERSION) return stored as Value;
  throw new SkillcellError("incompatible", `A newer Skillcell wrote \`${path}\`.`, { hint: "Upgrade Skillcell." });
}

export function formatRecord(value: object): string {
  return `${JSON.stringify({ version: FORMAT_VERSION, ...value })}\n`;
}
