import type { ModelConfig } from "../../policy/model-shape.js";
import type { ModelError } from "./errors.js";

/*
 * Ollama drops the part of a prompt that does not fit its context, and reports no error. The only sign is its count of
 * input tokens. `read` is that count, and `sent` is a low estimate of the whole prompt's.
 */

/** The smallest context that local servers run with. A lower count means that the server counts differently. */
const LEAST_CONTEXT = 2000;
const CONTEXT_STEP = 1024;
/** Depending on its version, Ollama keeps its context's size, one token less, or half of it and two more. */
const SLACK = 2;

/** Returns an error for an answer whose count is short and also stops at the size of a context. By chance, 1 in 200 counts do that. */
export function truncationError({ name, provider }: ModelConfig, read: number, sent: number): ModelError | undefined {
  const isAtContextSize = (read + SLACK) % CONTEXT_STEP <= 2 * SLACK;
  if (provider !== "openai-compatible" || read < LEAST_CONTEXT || read >= sent || !isAtContextSize) return undefined;
  return {
    model: name,
    reason: `its server truncated the prompt to ${read} tokens, from about ${sent} or more`,
    hint: "Give the model less to read, or raise its context. For Ollama, that is `OLLAMA_CONTEXT_LENGTH`.",
    isTransient: false,
  };
}

/** A count that is only short proves nothing: a server may leave out reasoning, and runs of spaces take few tokens. */
export function truncationWarning({ name }: ModelConfig, read: number, sent: number): string | undefined {
  if (read < LEAST_CONTEXT || read >= sent / 2) return undefined;
  return `The model \`${name}\` read ${read} tokens of about ${sent}, so its server may have cut the prompt. For Ollama, raise \`OLLAMA_CONTEXT_LENGTH\`.`;
}
