import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { AGENT_LIMIT_SECONDS, hookLine, inPosixShell } from "../launchers.js";
import { readSettings, textAt, textsAt, valueAt } from "../reading.js";
import type { Adapter } from "./adapter.js";
import { argumentsFor, wildcardRule } from "./rules.js";

const folder = () => join(homedir(), ".cursor");
/** With `failClosed`, a hook that prints nothing may count as failed. */
const PASS = { permission: "allow" };

const projectOf = (request: unknown) =>
  textAt(request, "workspace_roots", 0) ?? textAt(request, "cwd") ?? process.cwd();

/** Written from https://cursor.com/docs/hooks, and never run against Cursor itself. */
export const cursor: Adapter = {
  name: "cursor",
  title: "Cursor",
  folder,
  hookLine: (places) => inPosixShell(hookLine(places, "cursor", { passing: PASS })),
  edits(places) {
    const item = { matcher: "Shell", command: this.hookLine(places), timeout: AGENT_LIMIT_SECONDS, failClosed: true };
    return [{ file: join(folder(), "hooks.json"), list: ["hooks", "preToolUse"], item, fresh: { version: 1 } }];
  },
  read(request) {
    const command = textAt(request, "tool_input", "command");
    const cwd = textAt(request, "tool_input", "working_directory") ?? textAt(request, "cwd") ?? ".";
    return command === undefined ? undefined : { command, cwd: resolve(projectOf(request), cwd) };
  },
  session: (request) => ({ project: projectOf(request) }),
  async rules({ project }) {
    const files = [join(folder(), "cli-config.json"), join(project, ".cursor", "cli.json")];
    const denied = (await Promise.all(files.map(readSettings))).flatMap((each) => textsAt(each, "permissions", "deny"));
    return {
      commands: argumentsFor(/^Shell$/, denied).map(({ text, argument }) =>
        wildcardRule(text, `${argument.replace(/:\*$/, "").replace(":", " ")} *`, "deny"),
      ),
    };
  },
  answer(verdict, request) {
    if (verdict.kind === "pass") return PASS;
    if (verdict.kind !== "reroute")
      return { permission: "deny", user_message: verdict.reason, agent_message: verdict.reason };
    return { ...PASS, updated_input: { ...(valueAt(request, "tool_input") as object), command: verdict.command } };
  },
  sample: ({ command, cwd }) => ({ tool_name: "Shell", tool_input: { command }, cwd, workspace_roots: [cwd] }),
};
