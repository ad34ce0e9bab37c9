import { fileURLToPath } from "node:url";
import { createHost } from "../api/host.js";
import { fromFailure } from "../contract/errors.js";
import type { LogEntry } from "../contract/result.js";
import type { RuntimeOptions } from "../runtime/index.js";
import type { CallMock, Content, DnsMock, ExecMock, FetchMock, Fixture, LlmMock, Mocks, ServiceMock } from "./case.js";
import { checkFixture } from "./case-shape.js";
import { fileAt, runInFixture, type TestRun } from "./fixture.js";

/**
 * The starting files, environment and mocks of a `Harness`, and where it finds skills and settings.
 *
 * @example
 * new Harness("report", { files: { "data.csv": "a,b" }, now: Date.parse("2030-01-02"), timezone: "Asia/Tokyo" });
 */
export interface HarnessOptions extends Fixture, Pick<RuntimeOptions, "workspace" | "home" | "config"> {
  /** Approves installing the skill's dependencies. */
  yes?: boolean;
}

/**
 * Tests a skill in its real sandbox, from any test runner. Each call gets a temporary workspace and has no outside
 * effect: a request that no mock answers fails the call. A harness needs no closing.
 *
 * @example
 * import { Harness } from "skillcell/testing";
 *
 * const harness = new Harness("./skills/release-notes");
 * harness.mockFile("notes.md", "# Notes").mockFetch("https://api.example.com/*", { json: { tag: "v2" } });
 *
 * expect(await harness.execute({ repo: "example/app" })).toEqual({ latest: "v2" });
 * expect(harness.readFile("report.md")).toContain("v2");
 */
export class Harness {
  readonly #skill: string;
  readonly #options: HarnessOptions & Required<Pick<Fixture, "files" | "env" | "mocks">>;
  #last: TestRun | undefined;

  /**
   * `skill` is a name or a path, with an optional `:action`, or the `file:` URL of the skill's folder.
   *
   * @example
   * new Harness("pdf:merge");
   * new Harness(new URL("..", import.meta.url));
   */
  constructor(skill: string | URL, options: HarnessOptions = {}) {
    this.#skill = skill instanceof URL ? fileURLToPath(skill) : skill;
    this.#options = { ...options, files: { ...options.files }, env: { ...options.env }, mocks: { ...options.mocks } };
  }

  /**
   * Puts a file in the workspace. A path that ends in `/` makes a folder.
   *
   * @example
   * harness.mockFile("docs/intro.md", "# Intro").mockFile("logo.png", bytes);
   */
  mockFile(path: string, content: Content): this {
    this.#options.files[path] = content;
    return this;
  }

  /**
   * Sets an environment variable. The skill still needs the permission to read it.
   *
   * @example
   * harness.mockEnv("REGION", "eu");
   */
  mockEnv(name: string, value: string): this {
    this.#options.env[name] = value;
    return this;
  }

  /**
   * Answers requests to a URL, where `*` matches any text. Mocks for the same URL answer in order.
   *
   * @example
   * harness.mockFetch(url, { status: 503 }).mockFetch(url, { json: { ok: true } });
   */
  mockFetch(url: string, response: Omit<FetchMock, "url"> = {}): this {
    return this.#add("fetch", { ...response, url });
  }

  /**
   * Answers `context.exec` for a program, which does not run.
   *
   * @example
   * harness.mockExec("git", { exitCode: 128, stderr: "not a git repository" });
   */
  mockExec(program: string, ending: Omit<ExecMock, "program"> = {}): this {
    return this.#add("exec", { ...ending, program });
  }

  /**
   * Answers calls of another skill, or lets them run with `real: true`.
   *
   * @example
   * harness.mockCall("summarize", { output: "Short." }).mockCall("json-parse", { real: true });
   */
  mockCall(skill: string, answer: Omit<CallMock, "skill">): this {
    return this.#add("call", { ...answer, skill });
  }

  /**
   * Answers DNS lookups of a host.
   *
   * @example
   * harness.mockDns("example.com", { addresses: ["192.0.2.1"] });
   */
  mockDns(host: string, answer: Omit<DnsMock, "host">): this {
    return this.#add("dns", { ...answer, host });
  }

  /**
   * Answers one turn of a model.
   *
   * @example
   * harness.mockLlm({ when: "Classify", json: { label: "bug" } });
   */
  mockLlm(turn: LlmMock): this {
    return this.#add("llm", turn);
  }

  /**
   * Answers requests to a service.
   *
   * @example
   * harness.mockService("tickets", { method: "create", output: { id: 7 } });
   */
  mockService(service: string, answer: Omit<ServiceMock, "service">): this {
    return this.#add("service", { ...answer, service });
  }

  /**
   * Calls the skill, and returns its output. Each call starts again from the mocked files.
   *
   * A failure rejects with an error that has the result's `code`, `hint` and `details`. The code is `not_found` for a
   * request with no mock, and `usage` for an invalid mock.
   *
   * @example
   * const { greeting } = await harness.execute<{ greeting: string }>({ name: "world" });
   * await expect(harness.execute({ name: 3 })).rejects.toMatchObject({ code: "invalid_input" });
   */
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

  /**
   * Returns a workspace file's text as the last call left it, or `undefined` if there is no such file.
   *
   * @example
   * expect(harness.readFile("out/report.md")).toContain("Done");
   */
  readFile(path: string): string | undefined {
    return this.#last && fileAt(this.#last, path)?.toString();
  }

  /**
   * The last call's requests, in order, except those for files and the cache.
   *
   * @example
   * expect(harness.requests).toMatchObject([{ type: "exec", program: "git" }]);
   */
  get requests(): (Record<string, unknown> & { type: string })[] {
    return this.#last?.requests ?? [];
  }

  /**
   * What the last call logged.
   *
   * @example
   * expect(harness.logs).toMatchObject([{ level: "warn", message: "No changes." }]);
   */
  get logs(): LogEntry[] {
    return this.#last?.logs ?? [];
  }

  #add<Kind extends keyof Mocks>(kind: Kind, mock: Required<Mocks>[Kind][number]): this {
    const { mocks } = this.#options;
    mocks[kind] = [...(mocks[kind] ?? []), mock] as Mocks[Kind];
    return this;
  }
}
