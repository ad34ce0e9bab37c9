import type { JsonSchema } from "./contract.js";

/** A provider's own data, such as a signature, which it wants back unchanged in later turns. */
type Passback = Record<string, Record<string, unknown>>;

export interface ToolCall {
  id: string;
  name: string;
  /** As the model wrote it, so it may be no JSON at all. */
  input: string;
  passback?: Passback;
}

export interface ToolResult {
  id: string;
  name: string;
  text: string;
  isError: boolean;
}

export interface ToolOffer {
  name: string;
  description: string;
  input: JsonSchema;
}

/** What a model said in one turn. */
export interface Answer {
  text: string;
  calls: ToolCall[];
  thoughts?: { text: string; passback?: Passback }[];
  /** The order of the parts, if there are thoughts. Providers sign thoughts, and refuse a turn that comes back in another order. */
  order?: ("thought" | "call" | { text: string; passback?: Passback })[];
}

export type Message = { user: string } | { model: Answer } | { results: ToolResult[] };

/** One request to a model. It is plain JSON, so a journal and a cache can hold it. */
export type Turn = {
  system: string;
  messages: Message[];
  tools: ToolOffer[];
  schema?: JsonSchema;
  /** Set where only a corrected answer is wanted. */
  isCorrection?: boolean;
};

export interface Tokens {
  input: number;
  output: number;
}

/** One turn in a run's record. */
export interface TurnNote {
  model: string;
  tokens: Tokens;
  cost?: number;
  ending: "answer" | "tools" | "refusal" | "cut_off";
  cached?: true;
  /** Present where the server gave no counts. */
  estimated?: true;
  tools?: string[];
  /** The text of the request and of the answer, if the run's payload is stored. */
  asked?: string;
  said?: string;
}

/** What a call that used a model adds to its record's `notes`. Nested calls have their own notes. */
export interface ModelNotes {
  tokens?: Tokens;
  turns?: TurnNote[];
}
