import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { AGENT_LIMIT_SECONDS, BROKEN, hookLine, RISKY } from "../launchers.js";
import { textAt, valueAt } from "../reading.js";
import type { Adapter, CommandRule } from "./adapter.js";
import { wildcardRule } from "./rules.js";

const folder = () => join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");

/** opencode has plugins in place of hooks. This one imports nothing of ours, since a plugin that fails to load is skipped silently. */
const plugin = (
  line: string,
): string => `// Written by \`skillcell guard\`. It sends each shell command to Skillcell's hook.
import { execFile } from "node:child_process";

const HOOK = ${JSON.stringify(line)};
const RISKY = new RegExp(${JSON.stringify(RISKY)});
const BROKEN = ${JSON.stringify(BROKEN)};

function consult({ permissions, ...call }) {
  return new Promise((settle) => {
    const options = { timeout: ${AGENT_LIMIT_SECONDS * 1000}, maxBuffer: 1 << 26 };
    const hook = execFile("/bin/sh", ["-c", HOOK], options, (error, answer) => {
      try {
        if (error) throw error;
        settle(JSON.parse(answer || "{}"));
      } catch {
        // The user's permissions may name a skills folder or the wrapper, and they come with every command.
        settle(RISKY.test(JSON.stringify(call)) ? { deny: BROKEN } : {});
      }
    });
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify({ ...call, permissions }));
  });
}

export const SkillcellGuard = async ({ directory }) => {
  let config = {};
  const agents = new Map();
  return {
    config: async (loaded) => {
      config = loaded;
    },
    "chat.params": async ({ sessionID, agent }) => {
      const name = agent?.name ?? agent;
      if (!["title", "summary", "compaction"].includes(name)) agents.set(sessionID, name);
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool !== "bash") return;
      const agent = agents.get(sessionID);
      const permissions = [config.permission, config.agent?.[agent]?.permission];
      const { command, workdir } = args;
      const answer = await consult({ command, workdir, directory, agent, permissions });
      if (answer.deny) throw new Error(answer.deny);
      if (answer.command) args.command = answer.command;
    },
  };
};
`;

/** The user's permissions, and then those of the active agent. */
const permissionsIn = (request: unknown): unknown[] => [0, 1].map((at) => valueAt(request, "permissions", at));

/** https://opencode.ai/docs/plugins */
export const opencode: Adapter = {
  name: "opencode",
  title: "opencode",
  folder,
  hookLine: (places) => hookLine(places, "opencode"),
  edits(places) {
    return [{ file: join(folder(), "plugins", "skillcell.js"), text: plugin(this.hookLine(places)) }];
  },
  read(request) {
    const command = textAt(request, "command");
    const cwd = resolve(textAt(request, "directory") ?? ".", textAt(request, "workdir") ?? ".");
    return command === undefined ? undefined : { command, cwd };
  },
  session(request) {
    const edit = permissionsIn(request).reduce((last, each) => valueAt(each, "edit") ?? last, undefined);
    const isReadOnly = edit === "deny" || textAt(request, "agent") === "plan";
    return { project: textAt(request, "directory") ?? process.cwd(), isReadOnly };
  },
  async rules(_session, request) {
    const commands = permissionsIn(request).flatMap((permission) => {
      const bash = valueAt(permission, "bash") ?? {};
      return Object.entries(typeof bash === "string" ? { "*": bash } : bash).map(([pattern, decision]) =>
        wildcardRule(pattern, pattern, decision as CommandRule["decision"]),
      );
    });
    // In opencode the last rule that matches decides.
    return { commands: commands.reverse() };
  },
  answer(verdict) {
    if (verdict.kind === "pass") return undefined;
    return verdict.kind === "reroute" ? { command: verdict.command } : { deny: verdict.reason };
  },
  sample: ({ command, cwd }) => ({ command, directory: cwd }),
};
