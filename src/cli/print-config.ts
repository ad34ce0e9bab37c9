import { relative, resolve } from "node:path";
import { CLIENTS, type Client, clientName, clientNamed } from "../authoring/servers/clients.js";
import { missingCommandWarning, ownCommand } from "../authoring/servers/own-command.js";
import { choiceOf } from "../history/read-filter.js";
import { clientConfig } from "../transports/mcp/client-config.js";
import type { Invocation, Report } from "./command.js";
import { say } from "./terminal.js";

/** `mcp --print-config`: the entry for the project's shared file, or with `-g` for the user's own. */
export function printConfig({ host, flags }: Invocation<{ nats?: string; g?: boolean }>, typed: string): Report {
  const names = CLIENTS.map(({ name }) => name);
  const client = clientNamed(choiceOf("--print-config", clientName(typed), names)) as Client;
  const sharedFile = flags.g || client.prefersUserFile ? undefined : client.projectFiles[0];
  const workspace = sharedFile ? client.projectVariable : host.workspace;
  const config = flags.config && (sharedFile ? relative(host.workspace, resolve(flags.config)) : resolve(flags.config));
  const words = [
    ...ownCommand(sharedFile !== undefined),
    "mcp",
    ...(workspace ? ["--workspace", workspace] : []),
    ...(config ? ["--config", config] : []),
    ...(flags.nats ? ["--nats", flags.nats] : []),
  ];
  const home = !sharedFile && process.env.SKILLCELL_HOME ? { [client.envKey]: { SKILLCELL_HOME: host.home } } : {};
  const remarks = () => {
    say(`Add this to \`${sharedFile ?? client.userFiles()[0]}\`.`);
    const warning = sharedFile && missingCommandWarning();
    if (warning) say(`${warning} \`-g\` prints an entry with full paths, for your own settings.`, "warning");
  };
  return { ...clientConfig(client, words, home), remarks };
}
