import { posix } from "node:path";
import { sha256 } from "../disk/files.js";
import type { FileMap } from "../packages/store/files.js";
import { countLines, type Passage, passagesOf } from "./content.js";
import { type Detection, SEVERITIES, visible } from "./finding.js";
import type { ReviewedFiles, Rule } from "./rule.js";
import { RULES, type RuleName } from "./rules.js";

/*
 * The review reads a skill's files in memory. It runs nothing, and needs no network.
 * 1. `content.ts` decodes each file into passages of text.
 * 2. Each entry of `rules.ts` looks at the passages, or at the bytes. An install needs only these findings.
 * 3. `notes.ts` lists what the scripts use. It loads a Python parser, so only `skillcell review` imports it.
 *
 * `compare.ts` compares two versions of a skill, and `sarif.ts` formats findings for code scanning.
 */

/** One file could otherwise bury every other finding. */
const MAX_PER_RULE_AND_FILE = 10;
const ENTRIES = Object.entries(RULES) as [RuleName, Rule][];

interface Located {
  line: number;
  message: string;
  evidence: string;
}

export function detection(rule: RuleName, path: string, line: number, message: string, evidence = message): Detection {
  const finding = { rule, severity: RULES[rule].severity, file: visible(path), line, message };
  return { finding, path, fingerprint: sha256(`${rule}\0${path}\0${evidence}`) };
}

/** The most severe findings come first, and then they follow the files. */
export function inOrder(detections: Detection[]): Detection[] {
  const rank = ({ finding }: Detection) => SEVERITIES.indexOf(finding.severity);
  const byPath = (a: Detection, b: Detection) => Number(a.path > b.path) - Number(a.path < b.path);
  return detections.toSorted((a, b) => rank(a) - rank(b) || byPath(a, b) || a.finding.line - b.finding.line);
}

function shippedOf(files: FileMap): ReviewedFiles {
  const paths = new Set(["."]);
  for (const file of files.keys())
    for (let path = file.normalize("NFC"); !paths.has(path); path = posix.dirname(path)) paths.add(path);
  return paths;
}

/** One rule's matches in one file. Those beyond the limit become a single finding. */
class Tally {
  readonly #shown: Located[] = [];
  #rest: { line: number; count: number; evidence: string } | undefined;

  add({ text, firstLine }: Passage, at: number, message: string, evidence: string): void {
    if (this.#rest) {
      this.#rest.count++;
      this.#rest.evidence += evidence;
      if (this.#rest.evidence.length > 65_536) this.#rest.evidence = sha256(this.#rest.evidence);
      return;
    }
    const line = firstLine + countLines(text, 0, at);
    if (this.#shown.length === MAX_PER_RULE_AND_FILE) this.#rest = { line, count: 1, evidence };
    else this.#shown.push({ line, message, evidence });
  }

  get all(): Located[] {
    const rest = this.#rest && { ...this.#rest, message: `The file has ${this.#rest.count} more of these.` };
    const isRepeat = (one: Located, at: number) =>
      this.#shown.slice(0, at).some(({ line, evidence }) => line === one.line && evidence === one.evidence);
    return [...this.#shown.filter((one, at) => !isRepeat(one, at)), ...(rest ? [rest] : [])];
  }
}

function reviewFile(path: string, bytes: Buffer, shipped: ReviewedFiles): Detection[] {
  const tallies = new Map<RuleName, Tally>();
  // An agent that lists the folder reads the file's name too.
  const name: Passage = { path: "", role: "other", text: path.replaceAll("\n", " "), firstLine: 1 };
  const look = (passage: Passage) => {
    for (const [rule, { inText }] of ENTRIES) {
      for (const { at, message, evidence } of inText?.(passage, shipped) ?? []) {
        const tally = tallies.get(rule) ?? new Tally();
        tallies.set(rule, tally);
        tally.add(passage, at, passage === name ? `In the file's name: ${message}` : message, evidence);
      }
    }
  };
  if (/[^ -~]/.test(path)) look(name);
  for (const passage of passagesOf(path, bytes)) look(passage);
  return ENTRIES.flatMap(([rule, { inFile }]) => {
    const whole = inFile?.(path, bytes);
    if (whole !== undefined) return detection(rule, path, 1, whole, sha256(bytes));
    return (
      tallies.get(rule)?.all.map(({ line, message, evidence }) => detection(rule, path, line, message, evidence)) ?? []
    );
  });
}

/** The blocking findings and the warnings for a skill's files. */
export function reviewFiles(files: FileMap): Detection[] {
  const shipped = shippedOf(files);
  return inOrder([...files].flatMap(([path, { bytes }]) => reviewFile(path, bytes, shipped)));
}
