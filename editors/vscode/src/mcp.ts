import { type Disposable, type Event, lm, McpStdioServerDefinition, workspace } from "vscode";
import { ask } from "./command-line.js";

interface Entry {
  servers: { skillcell: { command: string; args: string[]; env?: Record<string, string> } };
}

/** One server for each folder, started as the command says that it should be. */
export function registerMcp(onDidChangeMcpServerDefinitions: Event<void>): Disposable {
  return lm.registerMcpServerDefinitionProvider("skillcell", {
    onDidChangeMcpServerDefinitions,
    provideMcpServerDefinitions() {
      const folders = workspace.isTrusted ? (workspace.workspaceFolders ?? []) : [];
      return Promise.all(
        folders.map(async ({ name, uri }) => {
          const { servers } = await ask<Entry>({ folder: uri.fsPath, args: ["mcp", "--print-config", "vscode"] });
          const { command, args, env } = servers.skillcell;
          return new McpStdioServerDefinition(
            folders.length > 1 ? `Skillcell (${name})` : "Skillcell",
            command,
            args,
            env,
          );
        }),
      );
    },
  });
}
