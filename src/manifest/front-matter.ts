import type { Contract } from "../contract/contract.js";
import { SourceDocument } from "../contract/document.js";
import { isRecord } from "../contract/json.js";
import type { Findings } from "../contract/problem.js";
import { findFrontMatter } from "./fences.js";
import { mentionsArguments } from "./placeholders.js";

export interface FrontMatter {
  document: SourceDocument;
  keys: Record<string, unknown>;
  name?: string;
  description?: string;
  allowedTools: string[];
  invokedBy?: Contract["invokedBy"];
  /** Set if the skill takes arguments. */
  arguments?: { hint?: string; names: string[] };
}

const CONTRACT_KEYS =
  /^(?:entry|command|prompt|steps|url|mcp|actions|execution|permissions|limits|dependencies|isolation|environment)$/;
const isText = ([key]: string[]): boolean => key === "name" || key === "description";

/** Turns each unquoted top-level value that YAML would trip on into a quoted one, on the same lines. */
function quoteProse(yaml: string): { yaml: string; keys: string[] } {
  const keys: string[] = [];
  const plainValue = /^([\w-]+):[ \t]+([^\s"'|>].*(?:\n[ \t]+\S.*)*)/gm;
  const quoted = yaml.replace(plainValue, (whole, key: string, value: string) => {
    const trial: Findings = { errors: [], warnings: [] };
    if (new SourceDocument("", whole, trial).value !== undefined) return whole;
    keys.push(key);
    return `${key}: '${value.trimEnd().replaceAll("'", "''")}'`;
  });
  return { yaml: quoted, keys };
}

function parse(file: string, yaml: string, findings: Findings): SourceDocument {
  const trial: Findings = { errors: [], warnings: [] };
  const isSound = new SourceDocument(file, yaml, trial, isText).value !== undefined;
  const repaired = isSound ? { yaml, keys: [] } : quoteProse(yaml);
  const document = new SourceDocument(file, repaired.yaml, findings, isText);
  // Agents' own docs write a hint such as `[file] [format]` without quotes.
  for (const key of repaired.keys.filter((each) => each !== "argument-hint")) {
    document.warn([key], `\`${key}\` is not valid YAML as written, and was read as text.`, "Put it in quotes.");
  }
  return document;
}

/** Spaces and commas separate the tools, except within brackets: `Bash(git add:*), Read`. */
function readTools(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(readTools);
  return typeof value === "string" ? (value.match(/(?:[^\s,(]|\([^()]*\))+/g) ?? []) : [];
}

/** A value that is neither true nor false is read as `whenUnclear`, which is the choice that offers the skill to fewer. */
function readSwitch(document: SourceDocument, keys: object, key: string, whenUnclear: boolean): boolean | undefined {
  const letters = (name: string) => name.toLowerCase().replace(/[-_\s]/g, "");
  const [written, value] = Object.entries(keys).find(([each]) => letters(each) === letters(key)) ?? [];
  if (written === undefined || value === null) return undefined;
  if (written !== key)
    document.warn([written], `\`${written}\` was read as \`${key}\`.`, "Agents know only that spelling.");
  if (/^(?:true|yes|on|1)$/i.test(String(value).trim())) return true;
  if (/^(?:false|no|off|0)$/i.test(String(value).trim())) return false;
  document.warn(
    [written],
    `\`${written}\` is neither true nor false, and was read as ${whenUnclear}.`,
    "Write one of them.",
  );
  return whenUnclear;
}

function readInvokedBy(document: SourceDocument, keys: object): Contract["invokedBy"] {
  if (readSwitch(document, keys, "disable-model-invocation", true)) return "user";
  return readSwitch(document, keys, "user-invocable", false) === false ? "model" : undefined;
}

function readArguments(keys: Record<string, unknown>, yaml: string, body: string): FrontMatter["arguments"] {
  const { "argument-hint": value, arguments: listed } = keys;
  // YAML reads the usual hint, `[file]`, as a list, so any value but a text is taken from its line.
  const onLine = /^argument-hint:[ \t]*(\S.*)/m.exec(yaml)?.[1] ?? [value ?? []].flat().join(" ");
  const hint = (typeof value === "string" ? value : onLine).trim() || undefined;
  const items = isRecord(listed) ? Object.keys(listed) : [listed ?? []].flat();
  const names = items.flatMap((item) => String(isRecord(item) ? item.name : item).match(/[^\s,]+/g) ?? []);
  return hint !== undefined || names.length > 0 || mentionsArguments(body) ? { hint, names } : undefined;
}

export function readFrontMatter(file: string, text: string, findings: Findings): FrontMatter {
  const found = findFrontMatter(text);
  const { yaml, body } = typeof found === "object" ? found : { yaml: "", body: text };
  const document = parse(file, yaml, findings);
  if (found === "unclosed") document.error([], "The front matter is never closed.", "End it with a line of `---`.");
  if (document.value !== undefined && !isRecord(document.value)) {
    document.error([], "The front matter must be a mapping of keys to values.", "Start it with `name: …`.");
  }
  const keys = isRecord(document.value) ? document.value : {};
  for (const key of Object.keys(keys).filter((each) => CONTRACT_KEYS.test(each))) {
    document.warn([key], `\`${key}\` has no effect in front matter.`, "Put it in a `skill.yaml` beside this file.");
  }
  const textOf = (key: string) => (typeof keys[key] === "string" ? keys[key].trim() : undefined);
  return {
    document,
    keys,
    name: textOf("name"),
    description: textOf("description"),
    allowedTools: readTools(keys["allowed-tools"]),
    invokedBy: readInvokedBy(document, keys),
    arguments: readArguments(keys, yaml, body),
  };
}
