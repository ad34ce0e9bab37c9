import { builtinModules } from "node:module";
import { posix } from "node:path";
import { LANGUAGE_PATTERNS, type LanguagePatterns } from "./language-patterns.js";
import { type Guess, inSkill, type Language, type Needs, type ScriptAnalysis, type ScriptFile } from "./model.js";
import { isAmbient, isBuiltin, isPredictable, networkFor, programName, unseenChild } from "./programs.js";
import { commandsIn, logicalLines, readsStdin } from "./shell-commands.js";
import { startWithRuntime } from "./typescript.js";

interface Line {
  text: string;
  at: string;
}

/** A longer line is generated code or data, and patterns would be slow on it. */
const MAX_LINE = 2000;

function codeLines({ path, text }: ScriptFile, { comment }: LanguagePatterns): Line[] {
  const lines = text.split("\n").map((line, index) => ({ text: line.slice(0, MAX_LINE), at: `${path}:${index + 1}` }));
  return lines.filter((line) => !comment.test(line.text) && !line.text.startsWith("#!"));
}

function headComment({ text }: ScriptFile, { comment }: LanguagePatterns): string {
  const lines = text.replace(/^#!.*/, "").trimStart().split("\n");
  const end = lines.findIndex((line) => !comment.test(line));
  const head = lines
    .slice(0, end < 0 ? undefined : end)
    .map((line) => line.replace(comment, "").replace(/\*\/\s*$/, ""));
  return head.filter((line) => !/^(?:shellcheck|frozen_string|-\*-|SPDX|Copyright|eslint|@ts-)/.test(line)).join("\n");
}

/** The script, and the files of its language that it loads, at any depth. */
function withLoaded(source: ScriptFile, siblings: ScriptFile[], patterns: LanguagePatterns): ScriptFile[] {
  const found = new Set([source]);
  for (const each of found) {
    const loading = codeLines(each, patterns).filter(({ text }) => patterns.load.test(text));
    const words = new Set(loading.flatMap(({ text }) => text.match(/(?<=[/"'\s])[\w.-]+(?=["';]|\s*$)/g) ?? []));
    for (const sibling of siblings) {
      const { base, name } = posix.parse(sibling.path);
      const isNodeModule = source.language === "node" && !loading.some(({ text }) => text.includes(`/${name}`));
      // TypeScript imports `a.ts` as `a.js`.
      const isImported = words.has(base) || words.has(base.replace(/ts$/, "js"));
      if (isImported || (words.has(name) && !isNodeModule)) found.add(sibling);
    }
  }
  return [...found];
}

function permissionsIn(lines: Line[], patterns: LanguagePatterns, language: Language): Guess[] {
  const code = lines.map(({ text }) => text).join("\n");
  const isOwn = (name: string) =>
    language === "shell" &&
    new RegExp(`\\b${name}=(?!.*\\$\\{?${name}\\b)|\\b(?:for|read)\\b[-\\w ]* ${name}\\b`).test(code);
  return lines.flatMap(({ text, at }) => {
    const uses = patterns.permissions.flatMap(([permission, pattern]): Guess[] => {
      const word = pattern.exec(text)?.slice(1).find(Boolean);
      const url = /https?:\/\/[^\s"'`)]+/.exec(text)?.[0] ?? "";
      return word
        ? [{ value: permission === "network" ? networkFor(url) : permission, evidence: `${at} uses \`${word}\``, at }]
        : [];
    });
    const names = Array.from(text.matchAll(patterns.variable), ([, name = ""]) => name);
    const read = names.filter((name) => !isAmbient(name) && !isOwn(name));
    return [...uses, ...read.map((name) => ({ value: `env:${name}`, evidence: `${at} reads it`, at }))];
  });
}

function packageNotes(lines: Line[]): string[] {
  return lines.flatMap(({ text, at }) => {
    const name = /\b(?:require\(|from\s+|import\s+)["']((?:@[\w.-]+\/)?\w[\w.-]*)["'/]/.exec(text)?.[1];
    return name && name !== "bun" && !builtinModules.includes(name)
      ? [`${at} imports \`${name}\`, which the skill's \`package.json\` must declare.`]
      : [];
  });
}

/** The commands of shell files, without calls of their own functions and the files that they load. */
function shellCommands(files: ScriptFile[], patterns: LanguagePatterns) {
  const lines = files.flatMap((file) => codeLines({ ...file, text: logicalLines(file.text).join("\n") }, patterns));
  const functions = lines.flatMap(
    ({ text }) => /^\s*(?:function +([\w:-]+)|([\w:-]+) *\(\))/.exec(text)?.slice(1) ?? [],
  );
  const own = new Set([...functions, ...(files.length > 1 ? ["source", "."] : [])]);
  const commands = lines.flatMap(({ text, at }) => commandsIn(text).map((command) => ({ ...command, at })));
  // A loop that ends in `done < file` feeds the `read` at its start.
  const isLoopFed = lines.some(({ text }) => /\bdone\s*</.test(text));
  return commands
    .filter(({ words: [program] }) => !own.has(program ?? ""))
    .map((command) => ({ ...command, isFed: command.isFed || (isLoopFed && command.words[0] === "read") }));
}

/** Whether a file has functions or classes, and no statement that would call one. */
function onlyDefines(source: ScriptFile, patterns: LanguagePatterns): boolean {
  const top = codeLines(source, patterns).filter(({ text }) => /^\S/.test(text));
  const defines = ({ text }: Line) => patterns.definition.test(text);
  return top.some(defines) && top.every((line) => defines(line) || patterns.declaration.test(line.text));
}

/** The programs that a language other than the shell starts, by name where a call spells it out. */
function startedBy(lines: Line[], { starts }: LanguagePatterns): Needs["programs"] {
  const first = lines.find(({ text }) => starts?.test(text));
  if (!first) return [];
  const call = /\b(?:(?:spawn|exec|execFile|execa)(?:Sync)?|system|popen|Command)[( ]\[?["'`]([\w./-]+)["'` ]/;
  const named = lines.flatMap(
    ({ text, at }) =>
      call
        .exec(text)
        ?.slice(1)
        .map((name) => ({ name, at })) ?? [],
  );
  return named.length > 0 ? named : [{ at: first.at }];
}

function needsOf(files: ScriptFile[], patterns: LanguagePatterns, language: Language): Needs {
  const lines = files.flatMap((file) => codeLines(file, patterns));
  const commands = language === "shell" ? shellCommands(files, patterns) : [];
  const children = [
    ...commands.filter(({ words }) => !isPredictable(words)).map(({ at, words }) => unseenChild(at, words[0])),
    ...lines.filter(({ text }) => patterns.starts?.test(text)).map(({ at }) => unseenChild(at, undefined)),
  ];
  const reader = commands.find(readsStdin) ?? lines.find(({ text }) => patterns.stdin.test(text));
  const [print, second] = lines.filter(({ text }) => patterns.print?.test(text));
  return {
    permissions: [...permissionsIn(lines, patterns, language), ...children],
    programs: [
      ...commands.flatMap(({ at, words }) => (isBuiltin(words) ? [] : { at, name: programName(words[0]) })),
      ...startedBy(lines, patterns),
    ],
    stdinEvidence: reader && `${reader.at} reads standard input`,
    jsonEvidence:
      print && !second && patterns.json?.test(print.text)
        ? `${print.at} is its only print, and prints JSON`
        : undefined,
    readsJson: lines.some(({ text }) => patterns.readsJson?.test(text)),
    notes: language === "node" ? packageNotes(lines) : [],
  };
}

function startOf({ path, language, shebang, hasCrlf, hasBom }: ScriptFile, patterns: LanguagePatterns): string[] {
  const [program = path.endsWith(".zsh") ? "zsh" : patterns.program, ...rest] = shebang ?? [];
  const options = rest.filter((word) => /^--?\w[\w=-]*$/.test(word));
  if (language !== "shell" || !(hasCrlf || hasBom)) return [program, ...options, "--", inSkill(path)];
  // A shell takes a carriage return or a byte-order mark for a part of a word.
  const cleaned = `eval "$(tail -c +${hasBom ? 4 : 1} "$0" | tr -d '\\r')"`;
  return [program, ...options, "-c", "--", cleaned, inSkill(path)];
}

/** Reads a shell, JavaScript, TypeScript, Perl or Ruby script by pattern, a line at a time. */
export function readOther(
  source: ScriptFile,
  language: keyof typeof LANGUAGE_PATTERNS,
  siblings: ScriptFile[],
  instructions: string,
): ScriptAnalysis {
  const patterns = LANGUAGE_PATTERNS[language];
  const files = withLoaded(source, siblings, patterns);
  const isLibrary = onlyDefines(source, patterns);
  return {
    isProgram: !isLibrary && patterns.main.test(source.text),
    hasTopLevelCode:
      !isLibrary &&
      !source.path.endsWith(".pm") &&
      (source.shebang !== undefined || !patterns.library?.test(source.text)),
    loads: files.slice(1).map(({ path }) => path),
    start: () => (language === "node" && startWithRuntime(source, instructions)) || startOf(source, patterns),
    usages: [{ description: headComment(source, patterns), ...needsOf(files, patterns, language) }],
  };
}
