/** What a `js` skill is given. `fetch` is the standard global. A refusal throws an error with `code`, `message` and `hint`. */
export interface Context {
  /** Paths start at the workspace. Writes are staged: this call sees them, and they land when it succeeds. */
  fs: {
    readFile(path: string): Promise<Uint8Array>;
    /** `utf8` drops a byte-order mark, and refuses a file that is not UTF-8. */
    readFile(path: string, encoding: "utf8" | "base64"): Promise<string>;
    readChunks(path: string): AsyncIterable<Uint8Array>;
    readdir(path: string): Promise<{ name: string; type: "file" | "directory" | "link" }[]>;
    stat(path: string): Promise<{ type: "file" | "directory"; size: number; modifiedMs: number }>;
    /** The matching files, sorted and relative to `cwd`. Dotfiles match too, and `.git` is never entered. */
    glob(pattern: string, options?: { cwd?: string; gitignore?: boolean }): Promise<string[]>;
    /** Makes the missing folders above the file. */
    writeFile(path: string, data: string | Uint8Array): Promise<void>;
    mkdir(path: string): Promise<void>;
    /** Removes a file, a link, or a folder with all that it holds. */
    remove(path: string): Promise<void>;
  };
  /** A failing program is a result, not an error. The grant limits which program starts; the jail limits what it can do. */
  exec(
    program: string,
    args?: string[],
    options?: { cwd?: string; stdin?: string; timeoutMs?: number },
  ): Promise<{ exitCode: number; stdout: string; stderr: string }>;
  /** Returns the other skill's output, or throws its error. */
  call<Output = unknown>(skill: string, input?: unknown): Promise<Output>;
  /** With a `schema`, `object` is an answer that fits it. */
  llm: {
    generate(request: {
      prompt: string;
      system?: string;
      schema?: object;
    }): Promise<{ text: string; object?: unknown }>;
  };
  dns: { resolve(host: string): Promise<string[]> };
  /** Private to this skill. Values are JSON, and are stored when the call succeeds. */
  cache: {
    get<Value = unknown>(key: string): Promise<Value | undefined>;
    set(key: string, value: unknown, options?: { ttlMs?: number }): Promise<void>;
  };
  /** For example `services.email.send({ to, subject, body })`. */
  services: Record<string, Record<string, (input: unknown) => Promise<unknown>>>;
  env: Readonly<Record<string, string>>;
  /** A placeholder for a request header. The host puts the value in. */
  secret(name: string): string;
  log: Record<"debug" | "info" | "warn" | "error", (message: string, data?: unknown) => void>;
  progress(done: number, total?: number, message?: string): void;
  /** Aborts when the call is cancelled or out of time, a moment before the skill is stopped. */
  signal: AbortSignal;
  run: { id: string; traceId: string; idempotencyKey: string; dryRun: boolean };
}
