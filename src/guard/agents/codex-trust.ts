import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { findOnPath } from "../../disk/find-program.js";
import { HOOK_NAME } from "../places.js";
import { readSettings, textAt, valueAt } from "../reading.js";

const WAIT_MS = 20_000;
const TRUST = "Start `codex`, and trust the hook under `/hooks`.";

/** Asks Codex itself for its entry of our hook. Returns `null` if it lists none, and `undefined` if it does not answer. */
async function listedHook(program: string, workspace: string): Promise<unknown> {
  const server = spawn(program, ["app-server"], { cwd: workspace, stdio: ["pipe", "pipe", "ignore"] });
  const lines = createInterface(server.stdout);
  const timer = setTimeout(() => lines.close(), WAIT_MS);
  const send = (message: object) => server.stdin.write(`${JSON.stringify(message)}\n`);
  server.on("error", () => lines.close());
  server.stdin.on("error", () => lines.close());
  try {
    send({ id: 1, method: "initialize", params: { clientInfo: { name: "skillcell", version: "1" } } });
    for await (const line of lines) {
      const message: unknown = line.startsWith("{") ? JSON.parse(line) : undefined;
      if (valueAt(message, "id") === 1) {
        send({ method: "initialized" });
        send({ id: 2, method: "hooks/list", params: { cwds: [workspace] } });
      }
      if (valueAt(message, "id") !== 2) continue;
      const hooks = valueAt(message, "result", "data", 0, "hooks");
      return Array.isArray(hooks)
        ? (hooks.find((hook) => JSON.stringify(hook).includes(HOOK_NAME)) ?? null)
        : undefined;
    }
    return undefined;
  } finally {
    clearTimeout(timer);
    server.stdin.destroy();
    server.stdout.destroy();
    server.kill();
  }
}

/** Why Codex would skip the hook, which it does without a word. */
export async function codexObstacle(
  folder: string,
  workspace: string,
): Promise<{ reason: string; fix: string } | undefined> {
  const program = findOnPath("codex");
  const hook = program && (await listedHook(program, workspace));
  if (hook === null || valueAt(hook, "enabled") === false)
    return { reason: "Codex has hooks, or this hook, turned off", fix: "Turn it on under `/hooks` in `codex`." };
  if (hook) {
    const isTrusted = ["trusted", "managed"].includes(textAt(hook, "trustStatus") ?? "");
    return isTrusted ? undefined : { reason: "Codex has not trusted the hook", fix: TRUST };
  }
  // Only Codex can tell whether a stored hash is that of the hook as it is now.
  const states = Object.keys(valueAt(await readSettings(join(folder, "config.toml")), "hooks", "state") ?? {});
  return states.some((key) => key.startsWith(join(folder, "hooks.json")))
    ? { reason: "Codex could not be asked whether it has trusted the hook", fix: "Put `codex` on the `PATH`." }
    : { reason: "Codex has not trusted the hook", fix: TRUST };
}
