import type { ErrorCode } from "../contract/errors.js";
import type { Readings } from "../contract/messages.js";

export type Content = string | Uint8Array;

/**
 * A failure that a mock answers with.
 *
 * @example
 * harness.mockFetch("https://api.example.com/*", { error: { code: "timeout", retryable: true } });
 */
export interface MockError {
  code?: ErrorCode;
  message?: string;
  /** The `details.type` of a skill's own failure. */
  type?: string;
  retryable?: boolean;
}

/**
 * Answers an HTTP request. The status is 200 by default.
 *
 * @example
 * harness.mockFetch("https://api.example.com/issues", { method: "POST", status: 201, json: { id: 7 } });
 */
export interface FetchMock {
  /** The URL to match, where `*` matches any text. */
  url: string;
  method?: string;
  status?: number;
  headers?: Record<string, string>;
  body?: Content;
  json?: unknown;
  /** The response's own `url`, as after a redirect. */
  redirectedTo?: string;
  /** Makes the request fail. */
  error?: MockError;
  /** Makes the response break off after its body. */
  bodyError?: MockError;
}

/**
 * Answers `context.exec`. Without `args`, it matches any arguments.
 *
 * @example
 * harness.mockExec("git", { args: ["describe"], stdout: "v1.2.0" });
 */
export interface ExecMock {
  program: string;
  args?: string[];
  exitCode?: number;
  stdout?: string;
  stderr?: string;
  error?: MockError;
}

/**
 * Answers a call of another skill, which need not be installed.
 *
 * @example
 * harness.mockCall("translate", { input: { to: "fr" }, output: { text: "Bonjour" } });
 */
export interface CallMock {
  skill: string;
  /** Matches any input that has these keys and values. */
  input?: unknown;
  output?: unknown;
  error?: MockError;
  /** Runs the real skill, against the same files and mocks. */
  real?: boolean;
}

/**
 * Answers a DNS lookup.
 *
 * @example
 * harness.mockDns("example.com", { addresses: ["192.0.2.1"] });
 */
export interface DnsMock {
  host: string;
  addresses?: string[];
  error?: MockError;
}

/**
 * Answers one turn of a model, with text, JSON or tool calls.
 *
 * @example
 * harness.mockLlm({ tools: [{ name: "search", input: { query: "rain" } }] }).mockLlm({ text: "It will rain." });
 */
export interface LlmMock {
  /** Matches a turn whose last message or tool result contains this text. */
  when?: string;
  text?: string;
  json?: unknown;
  /** Tool calls. A string `input` is passed as the model's raw arguments, so it can be invalid JSON. */
  tools?: { name: string; input?: unknown }[];
  error?: MockError;
}

/**
 * Answers a request to a service. Sending mail needs no mock, unless it should fail.
 *
 * @example
 * harness.mockService("email", { error: { code: "unavailable" } });
 */
export interface ServiceMock {
  service: string;
  method?: string;
  output?: unknown;
  error?: MockError;
}

/** If several mocks match a request, each answers once, in order. The last one then answers all further requests. */
export interface Mocks {
  fetch?: FetchMock[];
  exec?: ExecMock[];
  call?: CallMock[];
  dns?: DnsMock[];
  llm?: LlmMock[];
  service?: ServiceMock[];
}

/** The files, environment and mocks that a skill is tested with. */
export interface Fixture {
  /** The workspace's files, by path. A path that ends in `/` is a folder. */
  files?: Record<string, Content>;
  env?: Record<string, string>;
  /** Permissions in addition to those that the skill declares. */
  allow?: string[];
  mocks?: Mocks;
  /** Fixes the clock at this time, in milliseconds since 1970. */
  now?: number;
  /** The cell's time zone, such as `Asia/Tokyo`. By default UTC. */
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
  /** Some keys of each input that a service received, in order. */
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
