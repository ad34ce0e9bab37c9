import type { CommandItem } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { type Evaluate, evaluatorFor, splitTemplate, type TemplatePart } from "../../template/parts.js";

interface Word {
  text: string;
  /** The expression whose string starts this word, where one does. */
  startsWith?: string;
  isFixed?: boolean;
}

const isAbsent = (value: unknown): boolean =>
  value === undefined || value === null || (Array.isArray(value) && value.length === 0);
const textOf = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/**
 * Renders one item of a command: one word, or one for each element of a list. Returns undefined if a value is absent.
 */
function wordsOf(
  parts: TemplatePart[],
  evaluate: (expression: string) => unknown,
  isInGroup: boolean,
): Word[] | undefined {
  let words: Word[] = [{ text: "", isFixed: true }];
  for (const part of parts) {
    if (typeof part === "string") {
      words = words.map((word) => ({ ...word, text: word.text + part }));
      continue;
    }
    const value = evaluate(part.expression);
    if (isAbsent(value) || (isInGroup && value === false)) return undefined;
    if (isInGroup && value === true && parts.length === 1) return [];
    if (Array.isArray(value) && words.length > 1)
      throw new SkillcellError("invalid_input", "One argument cannot be made from two lists.");
    words = words.flatMap((word) =>
      (Array.isArray(value) ? value : [value]).map((each) => ({
        text: word.text + textOf(each),
        startsWith: word.startsWith ?? (word.text === "" && typeof each === "string" ? part.expression : undefined),
      })),
    );
  }
  return words;
}

function checkNoOption(words: Word[]): void {
  for (const { text, startsWith, isFixed } of words) {
    if (isFixed && text === "--") return;
    if (startsWith === undefined || !text.startsWith("-")) continue;
    const field = /input\.([\w.-]+)/.exec(startsWith)?.[1] ?? startsWith;
    throw new SkillcellError(
      "invalid_input",
      `\`${field}\` starts with \`-\`, so the program would take it for an option.`,
      {
        hint: "Write a path as `./-name`. The skill's author can allow such a value with `--flag={{ … }}`, or with a `--` before it.",
        details: { field },
      },
    );
  }
}

export type Render = (scope: object) => string[];

/** Turns a command's templates into arguments. No shell sees them, and a value is never read as a template. */
export async function compileArguments(items: CommandItem[]): Promise<Render> {
  const groups = items.map((item) => ({ isGroup: Array.isArray(item), templates: [item].flat().map(splitTemplate) }));
  const evaluate: Evaluate = await evaluatorFor(groups.flatMap(({ templates }) => templates.flat()));
  return (scope) => {
    const words = groups.flatMap(({ isGroup, templates }) => {
      const rendered = templates.map((parts) => wordsOf(parts, (expression) => evaluate(expression, scope), isGroup));
      return rendered.includes(undefined) ? [] : (rendered.flat() as Word[]);
    });
    checkNoOption(words);
    return words.map(({ text }) => text);
  };
}

/** Turns the `stdin` template into text. A value that is absent is empty, and one that is not a string is JSON. */
export async function compileStdin(template: string): Promise<(scope: object) => string> {
  const parts = splitTemplate(template);
  const evaluate = await evaluatorFor(parts);
  return (scope) =>
    parts.map((part) => (typeof part === "string" ? part : textOf(evaluate(part.expression, scope) ?? ""))).join("");
}
