import { SkillcellError } from "../../contract/errors.js";
import { currentOffer } from "../../inspect/tool-offer.js";
import { CAPACITY_FLAGS, type Command } from "../command.js";
import { NATS_FLAG, type NatsFlags, useWorkers } from "../nats.js";
import { say } from "../terminal.js";

type Flags = NatsFlags & { printConfig?: string; g?: boolean };

export const mcp: Command<Flags> = {
  name: "mcp",
  args: "[server]",
  summary:
    "Serve every approved skill to an agent, over MCP on standard input and output. Or serve one adopted MCP server as it is.",
  flags: [
    {
      usage: "--print-config <agent>",
      help: "Print the entry for an agent, such as `claude-code`, `codex` or `vscode`.",
    },
    { usage: "-g", help: "With `--print-config`: the entry for your own settings, and not for the project's." },
    NATS_FLAG,
    ...CAPACITY_FLAGS,
  ],
  isLongLived: true,
  async run(invocation) {
    const { host, flags, signal } = invocation;
    const [server] = invocation.args;
    if (server !== undefined && (flags.printConfig !== undefined || flags.nats !== undefined))
      throw new SkillcellError("usage", "A server's name goes with neither `--print-config` nor `--nats`.");
    if (server !== undefined) {
      await (await import("../../transports/mcp/relay/stdio.js")).relayOnStdio(host, server, signal);
      return { data: undefined };
    }
    if (flags.printConfig !== undefined)
      return (await import("../print-config.js")).printConfig(invocation, flags.printConfig);
    await useWorkers(invocation, true);
    const { tools, withheld } = await currentOffer(host);
    const waiting = withheld.length > 0 ? ` ${withheld.length} more need \`skillcell approve\` first.` : "";
    say(
      `Serving ${tools.filter(({ isUserOnly }) => !isUserOnly).length} tools from ${host.fleet ? "the workers" : host.workspace}.${waiting}`,
    );
    await (await import("../../transports/mcp/stdio.js")).serveOnStdio(host, signal);
    return { data: undefined };
  },
};
