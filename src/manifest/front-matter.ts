import { SourceDocument } from "../contract/document.js";
import { isRecord } from "../contract/json.js";
import type { Findings } from "../contract/problem.js";
import { findFrontMatter } from "./fences.js";

export interface FrontMatter {
  document: SourceDocument;
  keys: Record<string, unknown>;
  name?: string;
  description?: string;
  allowedTools: string[];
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
  for (const key of repaired.keys) {
    document.warn([key], `\`${key}\` is not valid YAML as written, and was read as text.`, "Put it in quotes.");
  }
  return document;
}

/** Spaces and commas separate the tools, except within brackets: `Bash(git add:*), Read`. */
function readTools(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(readTools);
  return typeof value === "string" ? (value.match(/(?:[^\s,(]|\([^()]*\))+/g) ?? []) : [];
}

export function readFrontMatter(file: string, text: string, findings: Findings): FrontMatter {
  const found = findFrontMatter(text);
  const document = parse(file, typeof found === "object" ? found.yaml : "", findings);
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
  };
}
