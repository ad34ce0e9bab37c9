import { createHash } from "node:crypto";
import { posix } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { isRecord } from "../contract/json.js";
import { readIfPresent } from "../packages/locks/records.js";
import { jsonObjectOf } from "../packages/sources/json-object.js";
import { parseSource } from "../packages/sources/parse.js";
import type { SourceRequest } from "../packages/sources/source.js";
import type { FileMap } from "../packages/store/files.js";

interface Imported {
  name: string;
  /** Absent where the entry does not say where its source is. */
  request?: SourceRequest;
  type: string;
  hash?: string;
}

/** Hashes a folder in the same way as the `skills` CLI. */
export function skillsHashOf(files: FileMap): string {
  const hash = createHash("sha256");
  const kept = [...files].filter(([path]) => !/(?:^|\/)node_modules\//.test(path));
  for (const [path, { bytes }] of kept.sort(([a], [b]) => a.localeCompare(b))) hash.update(path).update(bytes);
  return hash.digest("hex");
}

/** Reads the `skills` CLI's `skills-lock.json`. Returns `undefined` if there is none. */
export function readSkillsLock(path: string, base: string): Imported[] | undefined {
  const text = readIfPresent(path);
  if (text === undefined) return undefined;
  const hint = "Add its skills with `skillcell add`.";
  const { version, skills } = jsonObjectOf(Buffer.from(text), `\`${path}\``, "invalid_config", hint);
  if (version !== 1 || !isRecord(skills)) {
    throw new SkillcellError("invalid_config", `\`${path}\` is not a lock file of the \`skills\` CLI, in version 1.`, {
      hint,
    });
  }
  return Object.entries(skills).map(([name, entry]) => {
    const field = (key: string) => (isRecord(entry) && typeof entry[key] === "string" ? entry[key] : undefined);
    const [type, source] = [field("sourceType") ?? "", field("source") ?? ""];
    // For a site, `source` is only the host's name, which does not say where the index is.
    if (type === "well-known" && !field("sourceUrl")) return { name, type };
    const inPackage = `npm:${source}${field("version") ? `@${field("version")}` : ""}`;
    const request = parseSource(type === "node_modules" ? inPackage : (field("sourceUrl") ?? source), base, base);
    const folder = posix.dirname(field("skillPath") ?? ".");
    if (request.source.type === "git")
      Object.assign(request.source, {
        ref: field("ref") ?? request.source.ref,
        path: folder === "." ? request.source.path : folder,
      });
    return { name, type, request, hash: field("computedHash") };
  });
}
