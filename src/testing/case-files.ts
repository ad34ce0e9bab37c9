import { lstatSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import { type Path, SourceDocument } from "../contract/document.js";
import { readShape } from "../contract/document-shape.js";
import { isRecord } from "../contract/json.js";
import type { Findings, Problem } from "../contract/problem.js";
import { MB } from "../contract/units.js";
import { decodeText, readBounded, reasonOf } from "../disk/files.js";
import { statOf } from "../disk/paths.js";
import type { Case } from "./case.js";
import { caseShape } from "./case-shape.js";

const MAX_BYTES = 32 * MB;
const CASE_FILE = /\.ya?ml$/i;

const within = (path: Path): string => path.filter((key) => typeof key === "string" && key !== "*").join(".");
const RULES = {
  isLenient: (): boolean => false,
  // `output: null` is an expectation, so the mapping that holds it keeps its empty keys.
  isOpaque: (path: Path): boolean =>
    /^(?:input|cache|files|expect|mocks\.\w+\.(?:input|output|json|tools))$/.test(within(path)),
  hint: "Every key is described in `docs/testing.md`.",
};
const TEXT_KEYS =
  /^(?:name$|action$|now$|(?:expect\.)?files\.|env\.|expect\.error\.(?:message|type)|mocks\.\w+\.(?:headers|program|skill|args|stdout|stderr|when|text|body(?:\.|$)|\w*rror\.(?:message|type)))/;
const isText = (path: Path, value: unknown): boolean =>
  TEXT_KEYS.test(within(path)) && !(value === false && /^expect\.files\./.test(within(path)));

export type FiledCase = Case & { file: string; line: number };

/** Reads a file with one case or a list of cases. A file with problems yields no case. */
export function readCaseFile(file: string): { cases: FiledCase[]; problems: Problem[] } {
  const findings: Findings = { errors: [], warnings: [] };
  let source: string;
  try {
    // A link could lead to any of the user's files, which an error message would then quote.
    if (!lstatSync(file).isFile()) throw new Error("it is a link, or no ordinary file");
    source = decodeText(readBounded(file, MAX_BYTES)).replace(/\r\n?/g, "\n");
  } catch (cause) {
    return { cases: [], problems: [{ path: file, message: `Cannot read this file: ${reasonOf(cause)}.` }] };
  }
  const document = new SourceDocument(file, source, findings, isText);
  if (isRecord(document.value) && Object.keys(document.value).length === 0)
    document.error([], "The file has no case.", RULES.hint);
  const isList = Array.isArray(document.value);
  const read = readShape(document, isList ? z.array(caseShape) : caseShape, RULES) ?? [];
  const cases = [read].flat().map((each, at) => ({
    ...each,
    name: each.name ?? basename(file).replace(CASE_FILE, isList ? ` ${at + 1}` : ""),
    file,
    line: document.lineOf(isList ? [at] : []),
  }));
  return { cases, problems: findings.errors };
}

export function caseFilesOf(skillFolder: string): string[] {
  const folder = join(skillFolder, "tests");
  const names = statOf(folder)?.isDirectory() ? readdirSync(folder) : [];
  // Editors and archivers leave hidden files, such as `.#a.yaml` and `._a.yaml`.
  return names
    .filter((name) => CASE_FILE.test(name) && !name.startsWith("."))
    .map((name) => join(folder, name))
    .sort();
}
