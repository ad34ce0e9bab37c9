import { openSync } from "node:fs";
import { ReadStream } from "node:tty";
import * as clack from "@clack/prompts";
import { SkillcellError } from "../contract/errors.js";
import { oneLine, printable } from "./terminal.js";

let lastQuestion: Promise<unknown> = Promise.resolve();

/** Standard input may be carrying data, while the person is still at the terminal. */
function keyboard(): ReadStream | undefined {
  if (process.stdin.isTTY) return process.stdin;
  try {
    return new ReadStream(openSync("/dev/tty", "r"));
  } catch {
    return undefined;
  }
}

/** Asks one question at a time. Returns `undefined` if there is no terminal to answer from. */
function ask<Answer>(
  question: (streams: clack.CommonOptions) => Promise<Answer | symbol>,
  signal: AbortSignal,
): Promise<Answer | undefined> {
  const asking = lastQuestion.then(async () => {
    const input = signal.aborted ? undefined : keyboard();
    if (!input) return undefined;
    const answer = await question({ input, output: process.stderr, signal });
    if (input !== process.stdin) input.destroy();
    if (typeof answer === "symbol") throw new SkillcellError("cancelled", "The command was cancelled.");
    return answer;
  });
  lastQuestion = Promise.allSettled([asking]);
  return asking;
}

export async function askYesOrNo(
  heading: string,
  points: string[],
  question: string,
  signal: AbortSignal,
): Promise<boolean> {
  const answer = await ask((streams) => {
    const lines = [heading, ...points.map((point) => `- ${point}`)].map((line) => printable(oneLine(line)));
    clack.log.warn(lines.join("\n"), streams);
    return clack.confirm({ message: question, initialValue: false, ...streams });
  }, signal);
  return answer === true;
}

export function askText(message: string, signal: AbortSignal): Promise<string | undefined> {
  return ask<string>((streams) => clack.text({ message, ...streams }), signal);
}

export function askSecret(message: string, signal: AbortSignal): Promise<string | undefined> {
  return ask<string>((streams) => clack.password({ message, ...streams }), signal);
}

export async function askSome(
  message: string,
  choices: [name: string, hint: string][],
  signal: AbortSignal,
): Promise<string[]> {
  const options = choices.map(([value, hint]) => ({
    value,
    label: value,
    hint: printable(oneLine(hint)).slice(0, 80),
  }));
  return (await ask<string[]>((streams) => clack.multiselect({ message, options, ...streams }), signal)) ?? [];
}

/** Returns the index of the choice. The last choice is preselected, so that a stray Enter picks none of the others. */
export function askWhich(message: string, choices: string[], signal: AbortSignal): Promise<number | undefined> {
  const options = choices.map((label, value) => ({ value, label: printable(oneLine(label)) }));
  return ask<number>(
    (streams) => clack.select({ message, options, initialValue: options.length - 1, ...streams }),
    signal,
  );
}
