import { type Disposable, type Event, lm, McpStdioServerDefinition, workspace } from "vscode";
import { ask } from "./command-line.js";
import { log } from "./messages.js";

interface Entry {
  servers: { skillcell: { command: string; args: string[]; env?: Record<string, string> } };
}

/** A failure is only logged, so that the other folders still get their servers. */
async function serversOf(folder: string, label: string): Promise<McpStdioServerDefinition[]> {
  try {
    const { servers } = await ask<Entry>({ folder, args: ["mcp", "--print-config", "vscode", "-g"] });
    const { command, args, env } = servers.skillcell;
    return [new McpStdioServerDefinition(label, command, args, env)];
  } catch (error) {
    log.appendLine(`error: ${folder} has no MCP server. ${(error as Error).message}`);
    return [];
  }
}

/** One server for each folder, started as the command says that it should be. */
export function registerMcp(onDidChangeMcpServerDefinitions: Event<void>): Disposable {
  return lm.registerMcpServerDefinitionProvider("skillcell", {
    onDidChangeMcpServerDefinitions,
    async provideMcpServerDefinitions() {
      const folders = workspace.isTrusted ? (workspace.workspaceFolders ?? []) : [];
      const labelOf = (name: string) => (folders.length > 1 ? `Skillcell (${name})` : "Skillcell");
      return (await Promise.all(folders.map(({ name, uri }) => serversOf(uri.fsPath, labelOf(name))))).flat();
    },
    // The editor remembers a server from when the workspace was trusted.
    resolveMcpServerDefinition: (server) => (workspace.isTrusted ? server : undefined),
  });
}
