import type { Answer, Message, ModelNotes, Turn, TurnNote } from "../contract/model.js";
import type { Account } from "../effects/llm/spending.js";
import type { ModelUse } from "../effects/operation.js";
import { clip } from "../runners/thrown.js";
import type { Call } from "./call.js";

const RECORDED = { turns: 200, text: 2000 };

function wordsOf(message: Message | undefined): string {
  if (!message || "user" in message) return message?.user ?? "";
  if ("results" in message) return message.results.map(({ name, text }) => `${name}: ${text}`).join("\n");
  const { text, calls } = message.model;
  return [text, ...calls.map(({ name, input }) => `${name} ${input}`)].filter(Boolean).join("\n");
}

/** Joins a call's use of models to its limits, to those of the calls above it, and to its record. */
export class CallsModelUse implements ModelUse {
  readonly chosen: string | undefined;
  readonly cacheMs: number | undefined;
  readonly #call: Call;

  constructor(call: Call, cacheMs: number | undefined) {
    this.#call = call;
    this.chosen = call.options.model;
    this.cacheMs = cacheMs;
  }

  accounts(): Account[] {
    const accounts: Account[] = [];
    for (let each: Call | undefined = this.#call; each; each = each.parent) accounts.push(each.modelAccount);
    return accounts;
  }

  note(facts: TurnNote, { messages }: Turn, answer: Answer): void {
    const { recording, host } = this.#call;
    const { tokens = { input: 0, output: 0 }, turns = [] } = (recording.notes ?? {}) as ModelNotes;
    const { turns: quoted = [] } = (recording.payloadNotes ?? {}) as ModelNotes;
    recording.cost += facts.cost ?? 0;
    const sum = { input: tokens.input + facts.tokens.input, output: tokens.output + facts.tokens.output };
    recording.notes = { ...recording.notes, tokens: sum, turns };
    recording.payloadNotes = { ...recording.payloadNotes, turns: quoted };
    if (turns.length >= RECORDED.turns) return;
    const tools = answer.calls.length > 0 ? answer.calls.slice(0, 50).map(({ name }) => clip(name, 64)) : undefined;
    const shown = (message: Message | undefined) => clip(host.history.redactor.text(wordsOf(message)), RECORDED.text);
    turns.push({ ...facts, tools });
    quoted.push({ ...facts, tools, asked: shown(messages.at(-1)), said: shown({ model: answer }) });
  }
}
