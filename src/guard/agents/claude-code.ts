import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { shellWord } from "../../contract/shell-word.js";
import { absolutePath, isInside } from "../../disk/paths.js";
import { AGENT_LIMIT_SECONDS, hookLine, wrapperCall } from "../launchers.js";
import { readSettings, textAt, textsAt, valueAt } from "../reading.js";
import type { Adapter, FileRule } from "./adapter.js";
import { agentFlag, argumentsFor, filesIn, splitRules, wildcardRule } from "./rules.js";

const MANAGED = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
const SHELL_TOOLS = ["Bash", "Monitor"];
/** In the other modes, nobody may see a question. */
const ASKING_MODES = ["default", "acceptEdits", "plan"];

const folder = () => process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude");

/** Each file of settings, the strongest first, with the folder that its rules' paths start from. */
async function allSettings(project: string): Promise<{ file: string; root: string; settings: unknown }[]> {
  const given = agentFlag(/^--settings$/).slice(0, 1);
  const files = [
    ...[join(MANAGED, "managed-settings.json"), ...filesIn([join(MANAGED, "managed-settings.d")], ".json"), ...given],
    ...["settings.local.json", "settings.json"].map((name) => join(project, ".claude", name)),
    join(folder(), "settings.json"),
  ];
  return Promise.all(
    files.map(async (file) => ({
      file,
      root: dirname(file) === folder() ? folder() : project,
      settings: file.startsWith("{") ? JSON.parse(file) : await readSettings(resolve(project, file)),
    })),
  );
}

/** Claude Code ignores a project's own allow rules until the user has trusted that very folder. */
async function isTrustedProject(project: string): Promise<boolean> {
  const state = await readSettings(join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json"));
  return valueAt(state, "projects", project, "hasTrustDialogAccepted") === true;
}

/** In a rule, `//` starts at the disk's root, `~/` at the user's home, and `/` at the root of the settings. */
function fileRule(kind: FileRule["kind"], path: string, root: string, project: string): FileRule {
  if (path.startsWith("//")) return { kind, base: "/", pattern: path.slice(1) };
  if (path.startsWith("~/")) return { kind, base: homedir(), pattern: path.slice(1) };
  return path.startsWith("/")
    ? { kind, base: root, pattern: path }
    : { kind, base: project, pattern: path.replace(/^\.\//, "") };
}

function fileRules(settings: unknown, root: string, project: string): FileRule[] {
  const denied = textsAt(settings, "permissions", "deny");
  const listed = (key: string) =>
    textsAt(settings, "sandbox", "filesystem", key).map((path) => absolutePath(root, path));
  // A denial such as `~/` with the project allowed again cannot be passed on, since a denial in a grant has no exceptions.
  const sandboxed = (key: string) =>
    listed(key).flatMap((path) =>
      key === "denyRead" && listed("allowRead").some((each) => isInside(path, each)) ? [] : `/${path}`,
    );
  const paths = (tool: RegExp) => argumentsFor(tool, denied).map(({ argument }) => argument);
  return [
    ...[...paths(/^Read$/), ...sandboxed("denyRead")].map((path) => fileRule("fs-read", path, root, project)),
    ...[...paths(/^(?:Edit|Write)$/), ...sandboxed("denyWrite")].map((path) =>
      fileRule("fs-write", path, root, project),
    ),
  ];
}

/** https://code.claude.com/docs/en/hooks */
export const claudeCode: Adapter = {
  name: "claude-code",
  title: "Claude Code",
  folder,
  hookLine: (places) => hookLine(places, "claude-code"),
  edits(places) {
    const file = join(folder(), "settings.json");
    const hook = { type: "command", command: this.hookLine(places), timeout: AGENT_LIMIT_SECONDS, onFailure: "block" };
    return [
      { file, list: ["hooks", "PreToolUse"], item: { matcher: SHELL_TOOLS.join("|"), hooks: [hook] } },
      // bubblewrap does not start inside Claude Code's own sandbox.
      { file, list: ["sandbox", "excludedCommands"], item: `${wrapperCall(places).map(shellWord).join(" ")} run *` },
    ];
  },
  read(request) {
    const command = textAt(request, "tool_input", "command");
    if (command === undefined || !SHELL_TOOLS.includes(textAt(request, "tool_name") ?? "Bash")) return undefined;
    return { command, cwd: textAt(request, "cwd") ?? process.cwd() };
  },
  session(request) {
    const mode = textAt(request, "permission_mode") ?? "default";
    const project = process.env.CLAUDE_PROJECT_DIR || (textAt(request, "cwd") ?? process.cwd());
    return { project, isReadOnly: mode === "plan", canAsk: ASKING_MODES.includes(mode) };
  },
  async rules({ project, isReadOnly }, request) {
    const permissions = {
      deny: splitRules(agentFlag(/^--disallowed-?tools$/i)),
      allow: splitRules(agentFlag(/^--allowed-?tools$/i, true)),
    };
    const all = [...(await allSettings(project)), { file: "", root: project, settings: { permissions } }];
    const setting = (...keys: string[]) =>
      all.map(({ settings }) => valueAt(settings, ...keys)).find((value) => value !== undefined);
    // Where Claude Code may not be reading every file's allow rules, none is passed on.
    const mayAllow =
      !isReadOnly && !setting("allowManagedPermissionRulesOnly") && agentFlag(/^--setting-sources$/).length === 0;
    const isTrusted = await isTrustedProject(project);
    const allowing = all.filter(({ file }) => mayAllow && (isTrusted || dirname(file) !== join(project, ".claude")));
    const commands = (["deny", "ask", "allow"] as const).flatMap((decision) => {
      const sources = decision === "allow" ? allowing : all;
      const rules = sources.flatMap(({ settings }) => textsAt(settings, "permissions", decision));
      return argumentsFor(/^Bash$/, rules).map(({ text, argument }) => wildcardRule(text, argument, decision));
    });
    const isSandboxed =
      setting("sandbox", "enabled") === true && !valueAt(request, "tool_input", "dangerouslyDisableSandbox");
    return {
      commands,
      files: all.flatMap(({ settings, root }) => fileRules(settings, root, project)),
      allowsAll: mayAllow && isSandboxed && setting("sandbox", "autoAllowBashIfSandboxed") === true,
      temporaryFolder: isSandboxed
        ? join(process.env.CLAUDE_CODE_TMPDIR || tmpdir(), `claude-${process.getuid?.()}`)
        : undefined,
    };
  },
  answer(verdict, request) {
    if (verdict.kind === "pass") return undefined;
    const command = "command" in verdict && verdict.command;
    return {
      hookSpecificOutput: {
        hookEventName: "PreToolUse",
        // The decision `allow` would skip the user's own prompt, so it is given only where there would have been none.
        ...(verdict.kind === "reroute" && verdict.isAllowed && { permissionDecision: "allow" }),
        ...("reason" in verdict && { permissionDecision: verdict.kind, permissionDecisionReason: verdict.reason }),
        ...(command && { updatedInput: { ...(valueAt(request, "tool_input") as object), command } }),
      },
    };
  },
  sample: ({ command, cwd }) => ({ hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command }, cwd }),
  async obstacle(workspace) {
    const all = await allSettings(workspace);
    for (const key of ["disableAllHooks", "allowManagedHooksOnly"]) {
      const { file, settings } = all.find((each) => valueAt(each.settings, key) !== undefined) ?? {};
      if (valueAt(settings, key) === true)
        return { reason: `\`${key}\` is set in ${file}`, fix: "Remove that setting." };
    }
    return undefined;
  },
};
