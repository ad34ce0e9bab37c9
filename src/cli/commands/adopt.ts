import { dirname, relative } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { isPathReference } from "../../contract/reference.js";
import { shellWord } from "../../contract/shell-word.js";
import { realPath, statOf } from "../../disk/paths.js";
import type { McpFlags } from "../adopt-mcp.js";
import { type Command, type Invocation, typedPath } from "../command.js";
import { say } from "../terminal.js";

async function folderOf({ host, setup }: Invocation<McpFlags>, typed: string): Promise<string> {
  const path = typedPath(typed, host);
  const isPath = isPathReference(typed) || /[\\/]/.test(typed) || statOf(path);
  const folder = isPath ? realPath(path) : (await setup.catalog.locate(typed)).path;
  const installed = (await setup.catalog.scan()).entries.find((each) => each.installation && each.path === folder);
  if (!installed) return folder;
  const scope = installed.scope === "workspace" ? "" : ` --scope ${installed.scope}`;
  throw new SkillcellError("conflict", `\`${installed.name}\` is installed, and a new file would break its digest.`, {
    hint: `\`skillcell remove ${shellWord(installed.name)}${scope} --keep\` makes the folder your own, and ends its updates.`,
  });
}

export const adopt: Command<McpFlags> = {
  name: "adopt",
  args: "[folder]",
  summary:
    "Write a `skill.yaml` for a skill that has only a `SKILL.md` and scripts, without running them. Or write one for an MCP server.",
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
  ],
  async run(invocation) {
    const {
      host,
      args: [folder],
      flags,
    } = invocation;
    if (flags.mcp !== undefined) return (await import("../adopt-mcp.js")).adoptMcp(invocation, flags.mcp);
    if (folder === undefined)
      throw new SkillcellError("usage", "`adopt` needs a folder, or `--mcp`.", {
        hint: "See `skillcell adopt --help`.",
      });
    const { adoptSkill } = await import("../../authoring/adopt/adopt.js");
    const { name, path, actions: proposals, skipped } = adoptSkill(await folderOf(invocation, folder), host.home);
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
    const reference = `${shown === "." ? "./" : isPathReference(shown) ? shown : `./${shown}`}:${actions[0]?.name}`;
    const next = `Check the guesses in it, then try: skillcell run ${shellWord(reference)} --help`;
    const remarks = () => {
      for (const each of skipped) say(`Left out ${each.path}: ${each.reason}.`);
    };
    const text = [`Wrote ${relative(process.cwd(), path)}`, ...rows, next].join("\n");
    return { data: { name, path, actions, skipped }, text, remarks };
  },
};
