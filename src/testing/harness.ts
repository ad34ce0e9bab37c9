import { fileURLToPath } from "node:url";
import { createHost } from "../api/host.js";
import { fromFailure } from "../contract/errors.js";
import type { LogEntry } from "../contract/result.js";
import type { RuntimeOptions } from "../runtime/index.js";
import type { CallMock, Content, DnsMock, ExecMock, FetchMock, Fixture, LlmMock, Mocks, ServiceMock } from "./case.js";
import { checkFixture } from "./case-shape.js";
import { fileAt, runInFixture, type TestRun } from "./fixture.js";

export interface HarnessOptions extends Fixture, Pick<RuntimeOptions, "workspace" | "home" | "config"> {
  /** Approves installing the skill's dependencies. */
  yes?: boolean;
}

/** Tests a skill in its real sandbox, from any test runner. It needs no closing. */
export class Harness {
  readonly #skill: string;
  readonly #options: HarnessOptions & Required<Pick<Fixture, "files" | "env" | "mocks">>;
  #last: TestRun | undefined;

  /** The skill is a name or a path, with or without an action, or its folder's URL. */
  constructor(skill: string | URL, options: HarnessOptions = {}) {
    this.#skill = skill instanceof URL ? fileURLToPath(skill) : skill;
    this.#options = { ...options, files: { ...options.files }, env: { ...options.env }, mocks: { ...options.mocks } };
  }

  mockFile(path: string, content: Content): this {
    this.#options.files[path] = content;
    return this;
  }

  mockEnv(name: string, value: string): this {
    this.#options.env[name] = value;
    return this;
  }

  mockFetch(url: string, response: Omit<FetchMock, "url"> = {}): this {
    return this.#add("fetch", { ...response, url });
  }

  mockExec(program: string, ending: Omit<ExecMock, "program"> = {}): this {
    return this.#add("exec", { ...ending, program });
  }

  mockCall(skill: string, answer: Omit<CallMock, "skill">): this {
    return this.#add("call", { ...answer, skill });
  }

  mockDns(host: string, answer: Omit<DnsMock, "host">): this {
    return this.#add("dns", { ...answer, host });
  }

  mockLlm(turn: LlmMock): this {
    return this.#add("llm", turn);
  }

  mockService(service: string, answer: Omit<ServiceMock, "service">): this {
    return this.#add("service", { ...answer, service });
  }

  /** Gives the output, or rejects with an error that has the result's `code`, `hint` and `details`. Each call starts from the mocked files. */
  async execute<Output = unknown>(input?: unknown, { signal }: { signal?: AbortSignal } = {}): Promise<Output> {
    const { workspace, home, config, yes, ...given } = this.#options;
    this.#last = undefined;
    const fixture = checkFixture(given);
    const host = createHost({ workspace, home, config }, false);
    try {
      this.#last = await runInFixture(host, this.#skill, input, fixture, { signal, yes });
    } finally {
      await host.close();
    }
    const { result } = this.#last;
    if (result.ok) return result.output as Output;
    throw fromFailure(result.error);
  }

  /** A file of the workspace as the last call left it, as text. */
  readFile(path: string): string | undefined {
    return this.#last && fileAt(this.#last, path)?.toString();
  }

  /** The last call's requests, programs and nested calls. */
  get requests(): (Record<string, unknown> & { type: string })[] {
    return this.#last?.requests ?? [];
  }

  get logs(): LogEntry[] {
    return this.#last?.logs ?? [];
  }

  #add<Kind extends keyof Mocks>(kind: Kind, mock: Required<Mocks>[Kind][number]): this {
    const { mocks } = this.#options;
    mocks[kind] = [...(mocks[kind] ?? []), mock] as Mocks[Kind];
    return this;
  }
}
