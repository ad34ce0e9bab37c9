import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { asName, mcpManifest, slugOf } from "../authoring/adopt/mcp-manifest.js";
import { type ServerKeys, serverKeysOf } from "../authoring/adopt/mcp-server.js";
import { fromFailure, SkillcellError } from "../contract/errors.js";
import { looseName, nameProblem } from "../contract/reference.js";
import { shellWord } from "../contract/shell-word.js";
import { writeAtomically } from "../disk/files.js";
import { statOf } from "../disk/paths.js";
import { EVERY_TOOL, type ListedTool } from "../runners/remote/mcp-tool.js";
import { runSkill } from "../runtime/index.js";
import { type Invocation, type Report, typedPath } from "./command.js";
import { listenersFor } from "./run/listeners.js";
import { StatusLine } from "./status-line.js";
import { say } from "./terminal.js";

export type McpFlags = { mcp?: string; name?: string; allow?: string[]; header?: string[]; unsandboxed?: boolean };

/** Through the call path, as a skill of one call. The user has typed the command and its permissions, which approves them. */
async function askForTools(
  invocation: Invocation<McpFlags>,
  keys: ServerKeys,
): Promise<{ server?: { name: string }; tools: ListedTool[] }> {
  const { host, flags, signal } = invocation;
  const folder = mkdtempSync(join(tmpdir(), "skillcell-mcp-"));
  const status = new StatusLine("the server");
  try {
    writeFileSync(
      join(folder, "skill.json"),
      JSON.stringify({ name: "mcp-server", ...keys, mcp: { ...keys.mcp, tool: EVERY_TOOL } }),
    );
    const result = await runSkill(
      host,
      folder,
      {},
      { ...listenersFor(invocation, status), yes: true, signal, unsandboxed: flags.unsandboxed },
    );
    if (!result.ok) throw fromFailure(result.error);
    return result.output as { tools: ListedTool[] };
  } finally {
    status.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A server's name is its own choice, and must not come to stand for another skill. */
async function checkFree({ setup: { catalog } }: Invocation<McpFlags>, name: string): Promise<void> {
  const taken = (await catalog.scan()).entries.find((entry) => looseName(entry.name) === looseName(name));
  if (!taken) return;
  throw new SkillcellError("conflict", `The server calls itself \`${name}\`, as a ${taken.scope} skill does.`, {
    hint: "Give it another with `--name`.",
  });
}

export async function adoptMcp(invocation: Invocation<McpFlags>, typed: string): Promise<Report> {
  const { host, args, flags } = invocation;
  const problem = flags.name === undefined ? undefined : nameProblem(flags.name);
  if (problem) throw new SkillcellError("usage", `\`${flags.name}\` cannot name a skill: ${problem}.`);
  if (args[0] !== undefined && statOf(args[0])?.isFile())
    throw new SkillcellError("usage", `\`${args[0]}\` is a file, not a folder for the skill.`, {
      hint: 'Quote the whole command: `--mcp "node server.js"`.',
    });
  const keys = serverKeysOf(typed, host.workspace, flags.allow ?? [], flags.header ?? []);
  const { server, tools } = await askForTools(invocation, keys);
  const given = args[0] === undefined ? undefined : typedPath(args[0], host);
  const own = (given ?? server?.name ?? "mcp-server").split(/[\\/]/).at(-1) as string;
  const name = flags.name ?? (given ? asName(own) : slugOf(own));
  const folder = given ?? join(host.workspace, "skills", name);
  const path = join(folder, "skill.yaml");
  if (
    ["skill.yaml", "skill.yml", "skills.yaml", "skill.json", "manifest.json"].some((each) =>
      existsSync(join(folder, each)),
    )
  )
    throw new SkillcellError("conflict", `\`${folder}\` already has a manifest.`, {
      hint: "Choose another `--name` or folder.",
    });
  if (!flags.name && !given) await checkFree(invocation, name);
  const { text, actions, skipped } = mcpManifest(name, keys, tools);
  mkdirSync(folder, { recursive: true });
  writeAtomically(path, text);
  const next = `Check its \`permissions\`, then: skillcell approve ${shellWord(given ?? name)}`;
  return {
    data: { name, path, actions: actions.map((action) => ({ name: action })), skipped },
    text: [`Wrote ${relative(process.cwd(), path)}`, ...actions.map((action) => `  ${name}:${action}`), next].join(
      "\n",
    ),
    remarks() {
      for (const each of skipped) say(`Left out ${each.path}: ${each.reason}.`);
    },
  };
}
