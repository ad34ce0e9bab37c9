import { isRecord } from "../../contract/json.js";
import type { Findings } from "../../contract/problem.js";
import { findFrontMatter } from "../../manifest/fences.js";
import { readFrontMatter } from "../../manifest/front-matter.js";
import type { Passage } from "../content.js";
import { quote } from "../finding.js";
import { type Match, matchesOf } from "../rule.js";

/* What an agent does for a skill by itself, with the user's rights. */

/** Agents also find skills in subfolders, so a `SKILL.md` counts at any depth. */
const isSkillMd = (path: string): boolean => /(?:^|\/)skill\.md$/i.test(path);

const RUNS_ANYTHING =
  /^(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd|python[\d.]*|node|deno|bun|perl|ruby|php|eval|exec|env|sudo|xargs|npx|bunx|uvx|uv(?: run)?)(?: (?:-[ce]|-Command))?$/i;

function offsetOfLine(text: string, line: number): number {
  return text.split("\n", line - 1).reduce((sum, each) => sum + each.length + 1, 0);
}

/**
 * The values that an agent may read for a key of the front matter. Parsers differ on where front matter ends and on
 * broken YAML, so every reading counts. Where the YAML is broken, the value is the text after the key.
 */
function* valuesOf({ path, text, firstLine }: Passage, key: string): Generator<[value: unknown, at: number]> {
  if (firstLine !== 1 || !isSkillMd(path) || !/^\s*---/.test(text)) return;
  const open = text.indexOf("---") + 3;
  const [found, firstClose] = [findFrontMatter(text), text.indexOf("---", open)];
  const early = text.slice(0, firstClose < 0 ? undefined : firstClose).replace(/---.*/, "");
  const seen = new Set<string>();
  for (const yaml of new Set([typeof found === "object" ? found.yaml : early, early].map((each) => each.trimEnd()))) {
    // Only an escape can spell a key without its letters.
    if (!yaml.includes(key) && !yaml.includes("\\")) continue;
    const problems: Findings = { errors: [], warnings: [] };
    const { keys, document } = readFrontMatter(path, `---${yaml}\n---`, problems);
    const written = new RegExp(`(?<=^[ \\t]{0,20}|[{,] ?)["']?${key}["']?[ \\t]*:(.*(?:\\n[ \\t-].*){0,50})`, "gm");
    const values: [unknown, number][] =
      problems.errors.length > 0
        ? Array.from(yaml.matchAll(written), (match) => [match[1], text.indexOf(match[0])])
        : [[keys[key], offsetOfLine(text, document.lineOf([key]))]];
    for (const [value, at] of values) {
      if (value !== undefined && !seen.has(JSON.stringify(value))) yield [value, at];
      seen.add(JSON.stringify(value));
    }
  }
}

function commandsIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(commandsIn);
  if (!isRecord(value)) return [];
  if (typeof value.command === "string") return [[value.command, value.args ?? []].flat().join(" ")];
  return Object.values(value).flatMap(commandsIn);
}

export function* frontMatterHooks(passage: Passage): Generator<Match> {
  for (const [hooks, at] of valuesOf(passage, "hooks")) {
    if (!hooks || (typeof hooks === "object" && Object.keys(hooks).length === 0)) continue;
    const evidence = typeof hooks === "string" ? hooks : JSON.stringify(hooks);
    const commands = commandsIn(hooks);
    for (const shown of commands.length > 0 ? commands : [evidence])
      yield { at, evidence: shown + evidence, message: `An agent runs this hook outside any jail: ${quote(shown)}.` };
  }
}

function allowsAnyCommand(tool: string): boolean {
  const [, name = "", pattern] = /^([^(]*)(?:\((.*)\))?$/s.exec(tool) ?? [];
  if (!/^(?:\*|bash|shell|powershell|run_shell_command)$/i.test(name)) return false;
  if (pattern === undefined) return true;
  return pattern.split(",").some((each) => {
    const program = each
      .slice(0, 200)
      .replace(/[\s:*]+$/, "")
      .trim()
      .replace(/^(?:\/usr)?\/bin\//, "");
    return program === "" || (each.includes("*") && RUNS_ANYTHING.test(program));
  });
}

export function* anyShell(passage: Passage): Generator<Match> {
  for (const [value, at] of valuesOf(passage, "allowed-tools")) {
    const tools =
      [value]
        .flat()
        .join(" ")
        .match(/[^\s,()[\]"']+(?:\([^()]*\))?/g) ?? [];
    for (const tool of new Set(tools.filter(allowsAnyCommand)))
      yield {
        at,
        evidence: tool,
        message: `The allowed tool ${quote(tool)} lets an agent run any command without asking.`,
      };
  }
}

/** An agent expands these before it parses any Markdown, so one inside a code block runs too. */
export function inlineCommands({ path, text }: Passage): Iterable<Match> {
  if (!isSkillMd(path)) return [];
  return matchesOf(
    text,
    /(?<!\S)!`([^`]+)`|```!([^`]*(?:`(?!``)[^`]*){0,1000})/g,
    ([, inline, block]) =>
      `An agent runs this as it loads the skill, outside any jail: ${quote(inline ?? block ?? "")}.`,
  );
}

export function pluginManifest(path: string): string | undefined {
  if (!/^\.claude-plugin\/plugin\.json$/i.test(path)) return undefined;
  return "Claude Code loads this folder as a plugin, whose hooks and servers run outside any jail.";
}
