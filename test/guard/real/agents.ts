/** The port of the scripted model. Each session has a network namespace of its own, so the port is always free. */
export const PORT = 4100;
const ORIGIN = `http://127.0.0.1:${PORT}`;
const KEY = "dummy-key";
const PROMPT = "Do the task.";

/**
 * How to drive each agent without a terminal, by its name in `--agent`. The agent may run any shell command unasked,
 * unless the options say otherwise.
 *
 * - `program` is its command, `skills` its folder in a project, and `wire` the model API in `session.mjs` that it speaks.
 * - `tool` is its shell tool, and `input` makes that tool's input from a command line and a working folder.
 * - `files` has the user's own settings, by their path in the home directory, as they are before the guard is set up.
 * - `files` and `args` take the options `sandbox`, `readOnly`, and `deny`, which is a program that the user forbids.
 *   Claude Code and Copilot CLI also take `allow`, their own allow rules, and Claude Code takes `autoAllow`.
 */
export const AGENTS = {
  "claude-code": {
    program: "claude",
    skills: ".claude/skills",
    wire: "messages",
    tool: "Bash",
    input: (command) => ({ command }),
    env: {
      ANTHROPIC_BASE_URL: ORIGIN,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
    },
    files: ({ sandbox, autoAllow, deny, readOnly, allow = readOnly ? [] : ["Bash"] }) => ({
      ".claude/settings.json": {
        permissions: { allow, deny: deny ? [`Bash(${deny} *)`] : [] },
        sandbox: {
          enabled: Boolean(sandbox),
          autoAllowBashIfSandboxed: autoAllow,
          failIfUnavailable: true,
          allowUnsandboxedCommands: false,
        },
        // By default a model judges each command in plan mode, and the scripted one cannot.
        useAutoModeDuringPlan: false,
      },
    }),
    args: ({ readOnly }) => ["-p", PROMPT, "--permission-mode", readOnly ? "plan" : "default"],
  },
  codex: {
    program: "codex",
    skills: ".agents/skills",
    wire: "responses",
    tool: "exec_command",
    input: (cmd, workdir) => ({ cmd, workdir, yield_time_ms: 30_000 }),
    env: { SCRIPTED_KEY: KEY },
    files: ({ deny }) => ({
      ".codex/config.toml": `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "${ORIGIN}/v1"
env_key = "SCRIPTED_KEY"
`,
      ...(deny && { ".codex/rules/own.rules": `prefix_rule(pattern=["${deny}"], decision="forbidden")\n` }),
    }),
    args({ sandbox, readOnly }) {
      const mode = readOnly ? "read-only" : sandbox ? "workspace-write" : "danger-full-access";
      return ["exec", "--skip-git-repo-check", "--sandbox", mode, PROMPT];
    },
  },
  "gemini-cli": {
    program: "gemini",
    skills: ".agents/skills",
    wire: "gemini",
    tool: "run_shell_command",
    input: (command, dir_path) => ({ command, dir_path }),
    env: {
      GOOGLE_GEMINI_BASE_URL: ORIGIN,
      GEMINI_API_KEY: KEY,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      GEMINI_CLI_NO_RELAUNCH: "true",
    },
    files: ({ deny }) => ({
      ".gemini/settings.json": {
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        security: { auth: { selectedType: "gemini-api-key" } },
      },
      ...(deny && {
        ".gemini/policies/own.toml": `[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "${deny}"\ndecision = "deny"\npriority = 500\n`,
      }),
    }),
    args: () => ["-p", PROMPT, "--model", "gemini-2.5-flash", "--approval-mode", "yolo"],
  },
  opencode: {
    program: "opencode",
    skills: ".agents/skills",
    wire: "messages",
    tool: "bash",
    input: (command, workdir) => ({ command, workdir, description: "Run it" }),
    env: { OPENCODE_DISABLE_AUTOUPDATE: "true", OPENCODE_DISABLE_MODELS_FETCH: "true", npm_config_offline: "true" },
    files: ({ deny }) => ({
      ".config/opencode/opencode.json": {
        model: "anthropic/scripted",
        provider: { anthropic: { options: { baseURL: `${ORIGIN}/v1`, apiKey: KEY }, models: { scripted: {} } } },
        permission: { external_directory: "allow", bash: { "*": "allow", ...(deny && { [`${deny} *`]: "deny" }) } },
        share: "disabled",
        snapshot: false,
      },
    }),
    args: () => ["run", "--title", "Task", PROMPT],
  },
  "github-copilot": {
    program: "copilot",
    skills: ".agents/skills",
    wire: "messages",
    tool: "bash",
    input: (command) => ({ command, description: "Run it", initial_wait: 60 }),
    env: {
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_PROVIDER_TYPE: "anthropic",
      COPILOT_PROVIDER_BASE_URL: ORIGIN,
      COPILOT_PROVIDER_API_KEY: KEY,
      COPILOT_MODEL: "scripted",
    },
    files: () => ({}),
    args: ({ allow, deny }) => [
      ...["-p", PROMPT, "--allow-all-paths", "--disable-client-telemetry"],
      ...(allow ? ["--allow-tool", allow] : ["--allow-all-tools"]),
      ...(deny ? ["--deny-tool", `shell(${deny})`] : []),
    ],
  },
};
