import { homedir } from "node:os";
import { join } from "node:path";

/* Where each agent keeps its MCP servers, and how it spells an entry. */

export interface Client {
  name: string;
  title: string;
  syntax: "json" | "toml";
  /** The key that holds the entries. */
  table: string;
  /** Its files in a project, which a team shares. The usual one comes first. */
  projectFiles: string[];
  userFiles(): string[];
  /** Whether most people keep its servers in their own file, though a project can have one. */
  prefersUserFile?: true;
  /** The `type` of an entry that starts a program, where the agent has one. */
  localType?: string;
  /** Set where `command` is a list that holds the arguments too. */
  hasCommandList?: true;
  envKey: string;
  /** Matches each place where the agent fills in a value. */
  expansion?: RegExp;
  /** Its name for the project's folder, for an agent that may start a server somewhere else. */
  projectVariable?: string;
}

const BRACES = /\$\{[^}]+\}/g;
const configFolder = () => process.env.XDG_CONFIG_HOME || join(homedir(), ".config");

/** The folder in which desktop applications keep their settings. */
function applicationData(): string {
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  return process.platform === "win32" ? process.env.APPDATA || join(homedir(), "AppData", "Roaming") : configFolder();
}

const USUAL = { syntax: "json", table: "mcpServers", envKey: "env" } as const;

export const CLIENTS: Client[] = [
  {
    ...USUAL,
    name: "claude-code",
    title: "Claude Code",
    projectFiles: [".mcp.json"],
    userFiles: () => [join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json")],
    localType: "stdio",
    expansion: BRACES,
  },
  {
    ...USUAL,
    name: "claude-desktop",
    title: "Claude Desktop",
    projectFiles: [],
    userFiles: () => [join(applicationData(), "Claude", "claude_desktop_config.json")],
  },
  {
    ...USUAL,
    name: "codex",
    title: "Codex",
    syntax: "toml",
    table: "mcp_servers",
    projectFiles: [".codex/config.toml"],
    userFiles: () => [join(process.env.CODEX_HOME || join(homedir(), ".codex"), "config.toml")],
    prefersUserFile: true,
  },
  {
    ...USUAL,
    name: "cursor",
    title: "Cursor",
    projectFiles: [".cursor/mcp.json"],
    userFiles: () => [join(homedir(), ".cursor", "mcp.json")],
    expansion: BRACES,
    projectVariable: `\${workspaceFolder}`,
  },
  {
    ...USUAL,
    name: "gemini-cli",
    title: "Gemini CLI",
    projectFiles: [".gemini/settings.json"],
    userFiles: () => [join(process.env.GEMINI_CLI_HOME || homedir(), ".gemini", "settings.json")],
    expansion: /\$\{[^}]+\}|\$[A-Za-z_]\w*/g,
  },
  {
    ...USUAL,
    name: "github-copilot",
    title: "Copilot CLI",
    projectFiles: [".github/mcp.json"],
    userFiles: () => [join(process.env.COPILOT_HOME || join(homedir(), ".copilot"), "mcp-config.json")],
    prefersUserFile: true,
    localType: "local",
    expansion: /\$\{[^}]+\}|\$[A-Za-z_]\w*/g,
  },
  {
    ...USUAL,
    name: "opencode",
    title: "opencode",
    table: "mcp",
    projectFiles: ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"],
    userFiles: () => ["opencode.json", "opencode.jsonc"].map((name) => join(configFolder(), "opencode", name)),
    localType: "local",
    hasCommandList: true,
    envKey: "environment",
    expansion: /\{(?:env|file):[^}]+\}/g,
  },
  {
    ...USUAL,
    name: "vscode",
    title: "VS Code",
    table: "servers",
    projectFiles: [".vscode/mcp.json"],
    userFiles: () => ["Code", "Code - Insiders"].map((name) => join(applicationData(), name, "User", "mcp.json")),
    localType: "stdio",
    expansion: BRACES,
    projectVariable: `\${workspaceFolder}`,
  },
];

const ALSO_CALLED: Record<string, string> = {
  claude: "claude-code",
  "vs-code": "vscode",
  gemini: "gemini-cli",
  copilot: "github-copilot",
  "copilot-cli": "github-copilot",
};

/** The name in `CLIENTS` that a typed name stands for. */
export function clientName(typed: string): string {
  const word = typed.toLowerCase().replace(/[ _]/g, "-");
  return Object.hasOwn(ALSO_CALLED, word) ? (ALSO_CALLED[word] as string) : word;
}

export function clientNamed(name: string): Client | undefined {
  return CLIENTS.find((client) => client.name === name);
}

/** The keys of an entry that start a program. */
export function commandKeys({ hasCommandList }: Client, [command, ...args]: string[]): Record<string, unknown> {
  return hasCommandList ? { command: [command, ...args] } : { command, args };
}
