import { basename, dirname, join, relative } from "node:path";
import { sidecarPath } from "../../catalog/sidecar.js";
import { SkillcellError } from "../../contract/errors.js";
import { isPathReference, nameProblem } from "../../contract/reference.js";
import { shellWord } from "../../contract/shell-word.js";
import { realPath, statOf } from "../../disk/paths.js";
import { isSkillFileName } from "../../manifest/skill-files.js";
import { type Command, type Invocation, type Report, typedPath } from "../command.js";
import { ACCEPT, type InstallFlags } from "../install/flags.js";
import { listenersFor } from "../run/listeners.js";
import { StatusLine } from "../status-line.js";
import { say } from "../terminal.js";

type McpFlags = InstallFlags & {
  mcp?: string;
  name?: string;
  allow?: string[];
  header?: string[];
  unsandboxed?: boolean;
};

async function adoptMcp(invocation: Invocation<McpFlags>, typed: string): Promise<Report> {
  const { host, args, flags, signal } = invocation;
  const problem = flags.name === undefined ? undefined : nameProblem(flags.name);
  if (problem) throw new SkillcellError("usage", `\`${flags.name}\` cannot name a skill: ${problem}.`);
  if (args[0] !== undefined && statOf(args[0])?.isFile())
    throw new SkillcellError("usage", `\`${args[0]}\` is a file, not a folder for the skill.`, {
      hint: 'Quote the whole command: `--mcp "node server.js"`.',
    });
  const given = args[0] === undefined ? undefined : typedPath(args[0], host);
  const { adoptMcpServer } = await import("../../authoring/adopt/adopt-mcp.js");
  const request = {
    server: typed,
    name: flags.name,
    folder: given,
    allow: flags.allow ?? [],
    headers: flags.header ?? [],
  };
  const status = new StatusLine("the server");
  const options = { ...listenersFor(invocation, status), signal, unsandboxed: flags.unsandboxed };
  const { name, path, actions, skipped, needsLogin } = await adoptMcpServer(host, request, options).finally(() =>
    status.stop(),
  );
  const word = shellWord(given ?? name);
  const next = `Check its \`permissions\`, then: skillcell approve ${word}${needsLogin ? ` && skillcell login ${word}` : ""}`;
  return {
    data: {
      name,
      path,
      actions: actions.map((action) => ({ name: action })),
      skipped,
      needsLogin: needsLogin || undefined,
    },
    text: [`Wrote ${relative(process.cwd(), path)}`, ...actions.map((action) => `  ${name}:${action}`), next].join(
      "\n",
    ),
    remarks() {
      for (const each of skipped) say(`Left out ${each.path}: ${each.reason}.`);
    },
  };
}

/** The skill's folder, and for an installed skill the path of its contract. */
async function targetOf(
  { host, setup }: Invocation<McpFlags>,
  typed: string,
): Promise<{ folder: string; sidecar?: { name: string; path: string } }> {
  const given = typedPath(typed, host);
  const isPath = isPathReference(typed) || /[\\/]/.test(typed);
  const { entries } = await setup.catalog.scan();
  // A project's own folder may share a skill's name, such as `pdf`.
  const isFolder =
    isPath || (statOf(given) && (statOf(join(given, "SKILL.md")) || !entries.some(({ name }) => name === typed)));
  const folder = isFolder ? realPath(given) : (await setup.catalog.locate(typed)).path;
  const { installation, scope = "workspace" } = entries.find((each) => each.installation && each.path === folder) ?? {};
  if (!installation) return { folder };
  const { name } = installation;
  const path = sidecarPath(host, scope, name);
  if (path === undefined || setup.config.policy.requireSignature) {
    throw new SkillcellError(
      "untrusted",
      `All that \`${name}\` runs must be signed, and a contract beside it would not be.`,
      {
        hint: "Adopt a copy of its folder, sign that, and install it.",
      },
    );
  }
  if (scope === "workspace" && realPath(path) !== path) {
    throw new SkillcellError("conflict", `\`${path}\` leads through a link.`, { hint: "Make it a plain folder." });
  }
  return { folder, sidecar: { name, path } };
}

export const adopt: Command<McpFlags> = {
  name: "adopt",
  args: "[folder]",
  summary:
    "Write a manifest for a skill that has only a `SKILL.md` and scripts, without running them. Given an agent's MCP configuration, such as `.mcp.json`, confine each of its servers.",
  flags: [
    { usage: "--mcp <command or URL>", help: "Make a skill with one pinned action for each tool of this server." },
    { usage: "--name <name>", help: "With `--mcp`: the skill's name. By default the server's." },
    { usage: "--allow <permission>", help: "With `--mcp`: a permission that the server needs.", repeats: true },
    {
      usage: "--header <header>",
      help: "With `--mcp` and a URL: such as `Authorization: Bearer <secret:NAME>`.",
      repeats: true,
    },
    { usage: "--unsandboxed", help: "With `--mcp`: start the server with no jail, and so with all of your rights." },
    { usage: "-y, --yes", help: "With a configuration: approve what is shown, and ask nothing." },
    ACCEPT,
  ],
  async run(invocation) {
    const {
      host,
      args: [folder],
      flags,
    } = invocation;
    if (flags.mcp !== undefined) return adoptMcp(invocation, flags.mcp);
    if (folder === undefined)
      throw new SkillcellError("usage", "`adopt` needs a folder, an agent's MCP configuration, or `--mcp`.", {
        hint: "See `skillcell adopt --help`.",
      });
    const file = typedPath(folder, host);
    const isConfig = /\.(?:jsonc?|toml)$/i.test(folder) && !isSkillFileName(basename(file));
    if (isConfig && !statOf(file)?.isDirectory()) {
      if (!statOf(file)) throw new SkillcellError("not_found", `There is no file \`${file}\`.`);
      const { name, allow, header, unsandboxed } = flags;
      if ([name, allow, header, unsandboxed].some((each) => each !== undefined))
        throw new SkillcellError("usage", "`--name`, `--allow`, `--header` and `--unsandboxed` go with `--mcp`.", {
          hint: "To grant an adopted server more, run `skillcell approve <server> --allow <permission>`.",
        });
      return (await import("../install/adopt-config.js")).adoptConfigReport(invocation, file);
    }
    const { adoptSkill } = await import("../../authoring/adopt/adopt.js");
    const { folder: real, sidecar } = await targetOf(invocation, folder);
    const { name, path, actions: proposals, skipped } = await adoptSkill(real, host.home, sidecar);
    const actions = proposals.map(({ name, script, protocol, permissions }) => ({
      name,
      script,
      protocol: protocol.value,
      permissions: permissions.map(({ value }) => value),
      dependencies: [],
    }));
    const width = Math.max(...actions.map((action) => action.name.length));
    const rows = actions.map(
      ({ name, permissions }) => `  ${name.padEnd(width)}  ${permissions.join(", ") || "no permissions"}`,
    );
    const shown = relative(process.cwd(), dirname(path)) || ".";
    const byPath = shown === "." ? "./" : isPathReference(shown) ? shown : `./${shown}`;
    const reference = `${sidecar ? name : byPath}:${actions[0]?.name}`;
    const next = `Check the guesses in it, then try: skillcell run ${shellWord(reference)} --help`;
    const remarks = () => {
      for (const each of skipped) say(`Left out ${each.path}: ${each.reason}.`);
    };
    const text = [`Wrote ${relative(process.cwd(), path)}`, ...rows, next].join("\n");
    return { data: { name, path, actions, skipped }, text, remarks };
  },
};
