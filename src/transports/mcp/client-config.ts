import { stringify } from "smol-toml";

/** How an agent starts the server. */
interface ServerCommand {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

interface ClientFormat {
  file: string;
  entry(launch: ServerCommand): object;
  write(entry: object): string;
}

const asJson = (entry: object): string => JSON.stringify(entry, undefined, 2);

export const CLIENTS: Record<string, ClientFormat> = {
  "claude-code": {
    file: ".mcp.json",
    entry: (launch) => ({ mcpServers: { skillcell: { type: "stdio", ...launch } } }),
    write: asJson,
  },
  codex: {
    file: "~/.codex/config.toml",
    entry: (launch) => ({ mcp_servers: { skillcell: launch } }),
    write: stringify,
  },
  cursor: { file: ".cursor/mcp.json", entry: (launch) => ({ mcpServers: { skillcell: launch } }), write: asJson },
  vscode: {
    file: ".vscode/mcp.json",
    entry: (launch) => ({ servers: { skillcell: { type: "stdio", ...launch } } }),
    write: asJson,
  },
};
