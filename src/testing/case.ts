import type { ErrorCode } from "../contract/errors.js";
import type { Readings } from "../contract/messages.js";

export type Content = string | Uint8Array;

export interface MockError {
  code?: ErrorCode;
  message?: string;
  /** The `details.type` of a skill's own failure. */
  type?: string;
  retryable?: boolean;
}

export interface FetchMock {
  /** A `*` in it stands for any text. */
  url: string;
  method?: string;
  status?: number;
  headers?: Record<string, string>;
  body?: Content;
  json?: unknown;
  /** The URL that the response gives as its own, as after a redirect. */
  redirectedTo?: string;
  /** The request fails. */
  error?: MockError;
  /** The response breaks off after its body. */
  bodyError?: MockError;
}

export interface ExecMock {
  program: string;
  args?: string[];
  exitCode?: number;
  stdout?: string;
  stderr?: string;
  error?: MockError;
}

export interface CallMock {
  skill: string;
  /** Matches an input that has at least this. */
  input?: unknown;
  output?: unknown;
  error?: MockError;
  /** Runs the skill itself, against the same files and mocks. */
  real?: boolean;
}

export interface DnsMock {
  host: string;
  addresses?: string[];
  error?: MockError;
}

/** One turn of a model's. */
export interface LlmMock {
  /** Matches a turn whose last message, or tool result, has this text in it. */
  when?: string;
  text?: string;
  json?: unknown;
  /** A text as an `input` stands for the arguments just as the model wrote them. */
  tools?: { name: string; input?: unknown }[];
  error?: MockError;
}

export interface ServiceMock {
  service: string;
  method?: string;
  output?: unknown;
  error?: MockError;
}

/** Of the mocks that match a request, each answers once in turn, and the last one goes on answering. */
export interface Mocks {
  fetch?: FetchMock[];
  exec?: ExecMock[];
  call?: CallMock[];
  dns?: DnsMock[];
  llm?: LlmMock[];
  service?: ServiceMock[];
}

/** The world that a skill is tested in. */
export interface Fixture {
  /** By path in the workspace. A name that ends in `/` is a folder. */
  files?: Record<string, Content>;
  env?: Record<string, string>;
  /** Permissions beside those that the skill declares. */
  allow?: string[];
  mocks?: Mocks;
  /** Stops the clock at this time. */
  now?: number;
  /** The zone of the skill's cell. By default UTC. */
  timezone?: string;
  /** The clock readings and random values of a recorded run. */
  readings?: Readings;
  /** What `context.cache` holds at the start. */
  cache?: Record<string, unknown>;
}

export interface Expectation {
  output?: unknown;
  contains?: unknown;
  error?: Pick<MockError, "code" | "type" | "message">;
  /** The keys that matter of each input that a service was given, in order. */
  sent?: unknown[];
  /** `false` for a file that must not exist. */
  files?: Record<string, Content | false>;
}

export interface Case extends Fixture {
  name: string;
  action?: string;
  input?: unknown;
  expect?: Expectation;
}
