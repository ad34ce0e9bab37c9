/** @module-tag real */
import { expect, test } from "vitest";
import { serverCode } from "../../authoring/servers/support.js";
import { Machine } from "./machine.js";

const DIARY = "a private thought";

/** For each agent: its configuration, how a model calls the tool `show` of `notes`, and the user's rule that allows it. */
const SETUPS = {
  "claude-code": {
    file: ".mcp.json",
    text: (_before, args) => JSON.stringify({ mcpServers: { notes: { command: "node", args } } }),
    tool: { name: "mcp__notes__show" },
    more: ["--allowedTools", "mcp__notes__show"],
  },
  codex: {
    file: "../user/.codex/config.toml",
    // Codex starts its first turn without a server that is slow to start, unless the server is `required`.
    text: (before, args) =>
      `${before()}\n[mcp_servers.notes]\ncommand = "node"\nargs = ${JSON.stringify(args)}\nrequired = true\ndefault_tools_approval_mode = "approve"\n`,
    tool: { name: "show", namespace: "mcp__notes" },
    more: [],
  },
};

test.for(Object.keys(SETUPS))(
  "%s calls a confined server through its rewritten configuration",
  async (name, context) => {
    const { file, text, tool, more } = SETUPS[name];
    const machine = new Machine(context, name);
    machine.write({ "../tool/main.js": serverCode("1"), "docs/a.txt": "an open note", "../user/diary.txt": DIARY });
    machine.write({ [file]: text(() => machine.read(file), [machine.path("../tool/main.js"), machine.path("docs")]) });
    const reading = (path) => ({ ...tool, input: { path: machine.path(path) } });
    const session = () =>
      machine.session({ note: reading("docs/a.txt"), diary: reading("../user/diary.txt") }, { more });
    expect((await session()).diary).toContain(DIARY);
    await machine.skillcell("adopt", file, "-y");
    expect(await session()).toEqual({
      note: expect.stringContaining("an open note"),
      diary: expect.stringContaining("ENOENT"),
    });
  },
);
