import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import { type Path, SourceDocument } from "../contract/document.js";
import { mapping, reading, readShape, refuse } from "../contract/document-shape.js";
import { ERROR_CODES, type ErrorCode } from "../contract/errors.js";
import { isRecord } from "../contract/json.js";
import { READING_KINDS } from "../contract/messages.js";
import { type Findings, problemError } from "../contract/problem.js";
import { MB } from "../contract/units.js";
import { decodeText, readBounded, reasonOf } from "../disk/files.js";
import { statOf } from "../disk/paths.js";
import type { Case } from "./case.js";

const MAX_BYTES = 32 * MB;
const text = z.string();
const code = z.enum(Object.keys(ERROR_CODES) as [ErrorCode]);
const content = z.union([
  text,
  z.strictObject({ base64: z.base64() }).transform(({ base64 }) => Buffer.from(base64, "base64")),
]);
const asMapping = (given: unknown) => (typeof given === "string" ? { code: given } : given);
const error = z.preprocess(asMapping, mapping({ code, message: text, type: text, retryable: z.boolean() }));
const time = text.transform(
  reading((given) =>
    Number.isNaN(Date.parse(given))
      ? refuse(`\`${given}\` is not a time.`, "Write it like `2030-01-02T03:04:05Z`.")
      : Date.parse(given),
  ),
);

const mocks = mapping({
  fetch: z.array(
    mapping({
      url: text,
      method: text,
      status: z.int().min(200).max(599),
      headers: z.record(text, text),
      body: content,
      json: z.unknown(),
      error,
    }).required({ url: true }),
  ),
  exec: z.array(
    mapping({ program: text, args: z.array(text), exitCode: z.int(), stdout: text, stderr: text, error }).required({
      program: true,
    }),
  ),
  call: z.array(
    mapping({ skill: text, input: z.unknown(), output: z.unknown(), error, real: z.boolean() }).required({
      skill: true,
    }),
  ),
  dns: z.array(mapping({ host: text, addresses: z.array(text), error }).required({ host: true })),
});

const caseShape = mapping({
  version: z.literal(1),
  name: text,
  action: text,
  input: z.unknown(),
  files: z.record(text, content),
  env: z.record(text, text),
  allow: z.array(text),
  cache: z.record(text, z.unknown()),
  now: time,
  readings: z.partialRecord(z.enum(READING_KINDS), z.array(z.tuple([z.union([z.number(), text]), z.int()]))),
  mocks,
  expect: mapping({
    output: z.unknown(),
    contains: z.unknown(),
    error,
    files: z.record(text, z.union([z.literal(false), content])),
  }),
});

const within = (path: Path): string => path.filter((key) => typeof key === "string" && key !== "*").join(".");
const RULES = {
  isLenient: (): boolean => false,
  // `output: null` is an expectation, so the mapping that holds it keeps its empty keys.
  isOpaque: (path: Path): boolean => /^(?:input|cache|expect|mocks\.\w+\.(?:input|output|json))$/.test(within(path)),
  hint: "Every key is described in `docs/testing.md`.",
};
const isText = (path: Path): boolean =>
  /^(?:name$|now$|files\.|env\.|mocks\.\w+\.(?:headers|args|body|stdout|stderr))/.test(within(path));

export type FiledCase = Case & { file: string; line: number };

/** A file holds one case, or a list of them. */
function readCaseFile(file: string): FiledCase[] {
  const findings: Findings = { errors: [], warnings: [] };
  let source: string;
  try {
    source = decodeText(readBounded(file, MAX_BYTES)).replace(/\r\n?/g, "\n");
  } catch (cause) {
    throw problemError("invalid_manifest", [{ path: file, message: `Cannot read this file: ${reasonOf(cause)}.` }]);
  }
  const document = new SourceDocument(file, source, findings, isText);
  if (isRecord(document.value) && Object.keys(document.value).length === 0)
    document.error([], "The file has no case.", RULES.hint);
  const isList = Array.isArray(document.value);
  const cases = readShape(document, isList ? z.array(caseShape) : caseShape, RULES);
  if (!cases) throw problemError("invalid_manifest", findings.errors);
  return [cases].flat().map((each, at) => ({
    ...each,
    name: each.name ?? basename(file).replace(/\.ya?ml$/, isList ? ` ${at + 1}` : ""),
    file,
    line: document.lineOf(isList ? [at] : []),
  }));
}

export function caseFilesOf(skillFolder: string): string[] {
  const folder = join(skillFolder, "tests");
  const items = statOf(folder)?.isDirectory() ? readdirSync(folder, { withFileTypes: true }) : [];
  // A link could lead to any file of the user's, which a fault would then quote.
  return items
    .filter((item) => item.isFile() && /\.ya?ml$/.test(item.name))
    .map(({ name }) => join(folder, name))
    .sort();
}

export function readCases(skillFolder: string): FiledCase[] {
  return caseFilesOf(skillFolder).flatMap(readCaseFile);
}
