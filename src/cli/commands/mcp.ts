import { resolve } from "node:path";
import { builtFile } from "../../disk/installation.js";
import { choiceOf } from "../../history/read-filter.js";
import { currentOffer } from "../../inspect/tool-offer.js";
import { CAPACITY_FLAGS, type Command, type Invocation, type Report } from "../command.js";
import { NATS_FLAG, type NatsFlags, useWorkers } from "../nats.js";
import { say } from "../terminal.js";

type Flags = NatsFlags & { printConfig?: string };

const ALSO_CALLED: Record<string, string> = { claude: "claude-code", "vs-code": "vscode" };

/** The entry uses absolute paths, because an editor starts its servers with another `PATH` and in another folder. */
async function printConfig({ host, flags }: Invocation<Flags>, typed: string): Promise<Report> {
  const { CLIENTS } = await import("../../transports/mcp/client-config.js");
  const word = typed.toLowerCase().replace(/[ _]/g, "-");
  const client = CLIENTS[
    choiceOf("--print-config", ALSO_CALLED[word] ?? word, Object.keys(CLIENTS))
  ] as (typeof CLIENTS)[string];
  const entry = client.entry({
    command: process.execPath,
    args: [
      builtFile("skillcell.cjs"),
      "mcp",
      "--workspace",
      host.workspace,
      ...(flags.config ? ["--config", resolve(flags.config)] : []),
      ...(flags.nats ? ["--nats", flags.nats] : []),
    ],
    ...(process.env.SKILLCELL_HOME && { env: { SKILLCELL_HOME: host.home } }),
  });
  return { data: entry, text: client.write(entry), remarks: () => say(`Add this to \`${client.file}\`.`) };
}

export const mcp: Command<Flags> = {
  name: "mcp",
  summary: "Serve every approved skill to an agent, over MCP on standard input and output.",
  flags: [
    { usage: "--print-config <agent>", help: "Print the entry for `claude-code`, `codex`, `cursor` or `vscode`." },
    NATS_FLAG,
    ...CAPACITY_FLAGS,
  ],
  isLongLived: true,
  async run(invocation) {
    const { host, flags, signal } = invocation;
    if (flags.printConfig !== undefined) return printConfig(invocation, flags.printConfig);
    await useWorkers(invocation, true);
    const { tools, withheld } = await currentOffer(host);
    const waiting = withheld.length > 0 ? ` ${withheld.length} more need \`skillcell approve\` first.` : "";
    say(`Serving ${tools.length} tools from ${host.fleet ? "the workers" : host.workspace}.${waiting}`);
    await (await import("../../transports/mcp/stdio.js")).serveOnStdio(host, signal);
    return { data: undefined };
  },
};
