import { window } from "vscode";
import { Refusal, type Result } from "./answers.js";
import { answerTo, ask } from "./command-line.js";
import { dismissed, withProgress } from "./messages.js";
import type { Target } from "./target.js";

interface Info {
  name: string;
  path: string;
  scope: string;
  digest: string;
  approval: { abilities: string[] };
}

interface Parked {
  /** The id of the call, by which only the one that was shown is confirmed. */
  call: string;
  skill: string;
  input: unknown;
  abilities: string[];
}

const SHOWN_INPUT = 2000;
const THROUGH_EDITS = "Approve Through Edits";

const bullets = (lines: string[]): string => lines.map((line) => `• ${line.replace(/\s+/g, " ")}`).join("\n");

export async function approve({ folder, reference }: Target): Promise<void> {
  const describe = () => ask<Info>({ folder, args: ["info", "--", reference] });
  const shown = await describe();
  const detail = `${shown.path}\n\nIt could:\n${bullets(shown.approval.abilities) || "• only turn its input into output"}`;
  const choices = shown.scope === "workspace" ? ["Approve", THROUGH_EDITS] : ["Approve"];
  const choice =
    (await window.showWarningMessage(
      `Approve ${shown.name} in this workspace?`,
      { modal: true, detail },
      ...choices,
    )) ?? dismissed();
  if (JSON.stringify(await describe()) !== JSON.stringify(shown))
    throw new Refusal({
      code: "conflict",
      message: `\`${shown.name}\` changed while you were asked.`,
      hint: "Try again.",
    });
  await ask({ folder, args: ["approve", ...(choice === THROUGH_EDITS ? ["--dev"] : []), "--", reference] });
}

/**
 * A refusal has `details.command` only if it came before the run began. Retrying after any other could repeat effects.
 */
const isUnapproved = ({ failure }: Refusal): boolean =>
  failure.code === "approval_required" && failure.details.command !== undefined;

/** If the work is refused for a missing approval, asks the person for one, and retries once. */
export async function withApproval<Value>(target: Target, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Refusal && isUnapproved(error))) throw error;
    await approve(target);
    return work();
  }
}

/** Returns a result's output. Each time that the run parks, the person is asked to confirm the call. */
export async function confirmedOutput(folder: string, result: Result): Promise<unknown> {
  if (result.ok) return result.output;
  const id = result.run?.id ?? "";
  const isParked = result.error.code === "confirmation_required" && result.error.details.runId === id;
  const { parked } = isParked ? await answerTo<{ parked?: Parked }>({ folder, args: ["runs", "show", id] }) : {};
  if (!parked) throw new Refusal(result.error);
  const input = JSON.stringify(parked.input);
  const detail = bullets([
    `It takes the input ${input.length > SHOWN_INPUT ? `${input.slice(0, SHOWN_INPUT)}…` : input}`,
    ...parked.abilities.map((each) => `It could ${each}`),
  ]);
  if (!(await window.showWarningMessage(`Run ${parked.skill}?`, { modal: true, detail }, "Run"))) {
    await ask({ folder, args: ["runs", "cancel", id] });
    dismissed();
  }
  const args = ["runs", "confirm", "--yes", "--call", parked.call, id];
  return confirmedOutput(
    folder,
    await withProgress(parked.skill, (listeners) => answerTo<Result>({ folder, args, ...listeners })),
  );
}
