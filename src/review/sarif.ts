import { isAbsolute, join, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { Detection, Severity } from "./finding.js";
import { RULES } from "./rules.js";

/* SARIF 2.1.0: https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/sarif-v2.1.0-errata01-os-complete.html */

const SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const LEVELS: Record<Severity, string> = { blocking: "error", warning: "warning", note: "note" };

export interface ReviewedSkill {
  name: string;
  /** The skill's folder: an absolute path on this machine, or else its path within a fetched source. */
  folder: string;
  detections: Detection[];
}

/** Section 3.11 reads `[text](url)` as a link and `{0}` as a placeholder, and a skill's text must become neither. */
function plainText(message: string): string {
  const unlinked = message.includes("](") ? message.replace(/[\\[\]]/g, "\\$&") : message;
  return unlinked.replace(/[{}]/g, "$&$&");
}

function artifactOf(folder: string, path: string, root: string): { uri: string; uriBaseId?: string } {
  const encoded = (name: string) => name.split(sep).map(encodeURIComponent).join("/");
  const file = join(folder, Buffer.from(path).toString());
  if (!isAbsolute(folder)) return { uri: encoded(file) };
  const within = relative(root, file);
  if (within.startsWith(`..${sep}`) || isAbsolute(within)) return { uri: pathToFileURL(file).href };
  return { uri: encoded(within), uriBaseId: "SRCROOT" };
}

/** `root` is the folder that paths start at, which code scanning takes to be the repository's root. */
export function sarifOf(skills: ReviewedSkill[], root: string, version: string): object {
  const names = Object.keys(RULES);
  const rules = Object.entries(RULES).map(([id, { severity, summary }]) => ({
    id,
    shortDescription: { text: summary },
    defaultConfiguration: { level: LEVELS[severity] },
  }));
  const results = skills.flatMap(({ name, folder, detections }) =>
    detections.map(({ finding: { rule, severity, line, message }, path, fingerprint }) => ({
      ruleId: rule,
      ruleIndex: names.indexOf(rule),
      level: LEVELS[severity],
      message: { text: plainText(message) },
      locations: [
        { physicalLocation: { artifactLocation: artifactOf(folder, path, root), region: { startLine: line } } },
      ],
      partialFingerprints: { "evidence/v1": fingerprint },
      properties: { skill: name },
    })),
  );
  const originalUriBaseIds = { SRCROOT: { uri: pathToFileURL(join(root, sep)).href } };
  const tool = { driver: { name: "Skillcell", version, rules } };
  return { $schema: SCHEMA, version: "2.1.0", runs: [{ tool, originalUriBaseIds, results }] };
}
