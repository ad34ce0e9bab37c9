import { posix } from "node:path";
import type { CommandItem } from "../../contract/contract.js";
import { refuse } from "../../contract/document-shape.js";
import { didYouMean } from "../../contract/nearest.js";
import { splitTemplate } from "../../template/parts.js";

const TOKEN = /\{\{.*?\}\}|'[^']*'|"(?:\{\{.*?\}\}|[^"\\]|\\.)*"|\\.|\s+|\|\||./gs;
const SHELL_ONLY = /^(?:[;&<>()$`*'"]|\|\|)$/;
const RUNS_TEXT = /^(?:(?:ba|da|z|k)?sh|python[\d.]*|node|perl|ruby)$/;
const USE_A_SCRIPT = "Only words, quotes and `|` are understood. Quote it, or move the work into a script.";

function unquoted(token: string): string {
  if (token.startsWith("'")) return token.slice(1, -1);
  if (token.startsWith('"')) return token.slice(1, -1).replace(/\\(["\\$`])/g, "$1");
  return token.startsWith("\\") ? token.slice(1) : token;
}

/** Splits a line into programs and their words, before any value is put in. */
export function splitPipeline(line: string): string[][] {
  const stages: string[][] = [[]];
  let isInWord = false;
  let isLineOver = false;
  for (const [token] of line.replaceAll("\\\n", " ").matchAll(TOKEN)) {
    const words = stages.at(-1) as string[];
    if (SHELL_ONLY.test(token) || (!isInWord && /^[#~]$/.test(token)))
      refuse(`No shell reads this line, so \`${token}\` is not allowed there.`, USE_A_SCRIPT);
    const isPart = token !== "|" && token.trim() !== "";
    if (isPart && isLineOver)
      refuse(
        "A second line would be more arguments, and no second command.",
        "Join the lines with `\\` or `|`, or move the work into a script.",
      );
    isLineOver = !isPart && words.length > 0 && token.includes("\n");
    if (token === "|") stages.push([]);
    if (isPart) words.push((isInWord ? words.pop() : "") + unquoted(token));
    isInWord = isPart;
  }
  return stages;
}

function namesIn(item: CommandItem | undefined): string[] {
  const parts = [item ?? []].flat().flatMap(splitTemplate);
  const expressions = parts.flatMap((part) => (typeof part === "string" ? [] : [part.expression]));
  return expressions
    .filter((each) => !/^skill\.(?:dir|name|version)\b/.test(each))
    .map((each) => /^(?:input\.)?([^\s.|[]*)/.exec(each)?.[1] ?? "");
}

/** The model's values may be arguments, and never the program or its code. */
export function checkStage(stage: CommandItem[], parameters: string[]): void {
  const [program] = stage;
  if (typeof program !== "string" || namesIn(program).length > 0 || /^\w+=/.test(program))
    refuse("Each part of a command starts with one fixed program.", "Write it like `grep -F -e {{word}} -- {{file}}`.");
  const unknown = stage.flatMap(namesIn).find((name) => !parameters.includes(name));
  if (unknown !== undefined)
    refuse(`\`${unknown}\` is not a parameter.`, didYouMean(unknown, parameters) ?? "List it under `parameters`.");
  const takesCode = stage.findIndex((word) => typeof word === "string" && /^-[a-z]*[ce]$/.test(word));
  const isBeforeScript = stage.slice(1, takesCode).every((word) => String(word).startsWith("-"));
  const code = takesCode > 0 && isBeforeScript ? stage[takesCode + 1] : undefined;
  if (RUNS_TEXT.test(posix.basename(program)) && namesIn(code).length > 0)
    refuse(`\`${program}\` would run the model's value as code.`, "Pass the value as an argument after the code.");
}
