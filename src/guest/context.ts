import type { Context } from "../contract/context.js";
import { toJson } from "../contract/json.js";
import type { LogLevel } from "../contract/result.js";
import { GuestCall } from "./call.js";
import { send } from "./channel.js";
import { describable, markRefusal } from "./errors.js";
import { CallReadings } from "./readings.js";

const PROGRESS_EVERY_MS = 20;
const now = performance.now.bind(performance);
let lastProgress = { call: 0, at: 0 };

export async function ask<Value>(operation: string, args: Record<string, unknown>): Promise<Value> {
  return await GuestCall.running.request<Value>(operation, args);
}

function plain(value: unknown): unknown {
  return toJson(value, { depth: 128, size: Number.POSITIVE_INFINITY }).value;
}

export function log(level: LogLevel, message: unknown, data?: unknown): void {
  if (!GuestCall.current) return;
  CallReadings.current?.flush();
  const text = typeof message === "string" ? message : Deno.inspect(message);
  send({
    type: "log",
    call: GuestCall.current.message.call,
    level,
    message: text,
    data: data === undefined ? data : describable(data),
  });
}

function progress(done: number, total?: number, message?: string): void {
  const { call } = GuestCall.running.message;
  if (call === lastProgress.call && done !== total && now() - lastProgress.at < PROGRESS_EVERY_MS) return;
  lastProgress = { call, at: now() };
  send({ type: "progress", call, done, total, message });
}

function secret(name: string): string {
  const { secrets } = GuestCall.running.message;
  if (Object.hasOwn(secrets, name)) return secrets[name] as string;
  const error = new Error(`The skill may not use the secret \`${name}\`: it has no permission for that.`);
  const hint = `Add \`secret:${name}\` to the skill's \`permissions\`.`;
  throw markRefusal(Object.assign(error, { code: "permission_denied", hint }), {
    cause: "secret",
    message: String(name),
  });
}

const fs: Context["fs"] = {
  readFile: (path: string, encoding?: string) => ask<never>("fs.readFile", { path, encoding }),
  async *readChunks(path) {
    for (let offset = 0; ; ) {
      const chunk = await ask<Uint8Array>("fs.readChunk", { path, offset });
      if (chunk.length === 0) return;
      offset += chunk.length;
      yield chunk;
    }
  },
  readdir: (path) => ask("fs.readdir", { path }),
  stat: (path) => ask("fs.stat", { path }),
  glob: (pattern, options) => ask("fs.glob", { pattern, cwd: options?.cwd, gitignore: options?.gitignore }),
  writeFile: (path, data) =>
    ask("fs.writeFile", { path, data: data instanceof Uint8Array ? new Uint8Array(data) : data }),
  mkdir: (path) => ask("fs.mkdir", { path }),
  remove: (path) => ask("fs.remove", { path }),
};

/** Returns an object that has a member for every name, because only the host knows which services exist. */
function byName<Member>(make: (name: string) => Member): Record<string, Member> {
  return new Proxy(
    {},
    { get: (_target, name) => (typeof name === "string" && name !== "then" ? make(name) : undefined) },
  );
}

/** One object serves every call, so a module may keep it, or any part of it. */
export const context: Context = {
  fs,
  exec: (program, args = [], options = {}) => ask("exec", { ...options, program, args }),
  call: async (skill, input = {}) => await ask("call", { skill, input: plain(input) }),
  llm: { generate: (request) => ask("llm.generate", { ...request }) },
  dns: { resolve: (host) => ask("dns.resolve", { host }) },
  cache: {
    async get(key) {
      const stored = await ask<string | undefined>("cache.get", { key });
      return stored === undefined ? undefined : JSON.parse(stored);
    },
    set: async (key, value, options) =>
      await ask("cache.set", { key, value: JSON.stringify(plain(value)), ttlMs: options?.ttlMs }),
  },
  services: byName((service) =>
    byName((method) => async (input) => await ask("service", { service, method, input: plain(input) })),
  ),
  secret,
  log: {
    debug: (message, data) => log("debug", message, data),
    info: (message, data) => log("info", message, data),
    warn: (message, data) => log("warn", message, data),
    error: (message, data) => log("error", message, data),
  },
  progress,
  get env() {
    return GuestCall.running.message.env;
  },
  get signal() {
    return GuestCall.running.signal;
  },
  get run() {
    return GuestCall.running.message.run;
  },
};
