import { dirname, join, relative, resolve } from "node:path";
import { parseArgsStringToArgv } from "string-argv";
import { Document } from "yaml";
import { SkillcellError } from "../../contract/errors.js";
import { nameFault } from "../../contract/reference.js";
import { findSchemaFault } from "../../contract/schema-compiler.js";
import { isInside, statOf } from "../../disk/paths.js";
import type { ListedTool } from "../../runners/remote/mcp-tool.js";

const HEADER =
  " Written by `skillcell adopt --mcp`. Each `pin` covers a tool's name, description and schemas.\n The server gets only the `permissions` here, so add what its tools need.";

/** The keys of a manifest that say how to reach a server. */
export interface ServerKeys {
  mcp: { url: string } | { command: string[] };
  headers?: Record<string, string>;
  permissions: string[];
}

/** A script needs the packages beside it, so its whole project is made readable. */
function projectOf(file: string): string {
  const [installation] = /^.*?\/node_modules(?=\/)/.exec(file) ?? [];
  if (installation) return installation;
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder))
    if (["package.json", "pyproject.toml"].some((name) => statOf(join(folder, name)))) return folder;
  return file;
}

function headersOf(typed: string[]): Record<string, string> | undefined {
  const pairs = typed.map((line) => {
    const [, name, value = ""] = /^([\w-]+):\s*(.*)$/.exec(line) ?? [];
    if (name) return [name, value];
    throw new SkillcellError("usage", `\`${line}\` is not a header.`, {
      hint: "Write `Authorization: Bearer <secret:NAME>`.",
    });
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

/** From a URL, or a command line that starts in the workspace. */
export function serverKeysOf(typed: string, workspace: string, allow: string[], headers: string[]): ServerKeys {
  if (/^https?:\/\//i.test(typed)) return { mcp: { url: typed }, headers: headersOf(headers), permissions: allow };
  const isOneWord = statOf(resolve(workspace, typed))?.isFile();
  const parts = isOneWord ? [typed] : parseArgsStringToArgv(typed);
  const [program] = parts;
  if (!program) throw new SkillcellError("usage", "`--mcp` needs a command or a URL.");
  if (/^(?:npx|uvx|bunx|pnpx|pipx|docker)$/.test(program)) {
    throw new SkillcellError(
      "usage",
      `\`${program}\` fetches code each time that it starts, and a jail has nowhere to keep it.`,
      {
        hint: "Install the server first, then adopt its program, such as `node node_modules/<package>/dist/index.js`.",
      },
    );
  }
  const files = parts.filter(
    (word, at) => (at > 0 || word.includes("/")) && statOf(resolve(workspace, word))?.isFile(),
  );
  const readable = files.map((word) => projectOf(resolve(workspace, word)));
  const reads = readable.map(
    (path) => `fs-read:${isInside(workspace, path) ? relative(workspace, path) || "." : path}`,
  );
  const command = parts.with(0, program.includes("/") ? resolve(workspace, program) : program);
  return { mcp: { command }, permissions: [...new Set([...reads, ...allow])] };
}

export function asName(text: string): string {
  return nameFault(text)
    ? text
        .replace(/[^\p{L}\p{N}_]+/gu, "-")
        .replace(/^-|-$/g, "")
        .slice(0, 100) || "tool"
    : text;
}

/** One action for each tool. A tool whose schema cannot be checked is left out, and named. */
export function mcpManifest(
  name: string,
  keys: ServerKeys,
  tools: ListedTool[],
): { text: string; actions: string[]; skipped: { path: string; reason: string }[] } {
  const actions = new Map<string, object>();
  const skipped = [];
  for (const { name: tool, description, inputSchema: input, outputSchema: output, pin } of tools) {
    const fault = findSchemaFault(input) ?? (output && findSchemaFault(output));
    const reason = fault?.message ?? (actions.has(asName(tool)) ? "another tool has its name" : undefined);
    if (reason) skipped.push({ path: tool, reason });
    else actions.set(asName(tool), { description, mcp: { tool, pin }, input, output });
  }
  if (actions.size === 0)
    throw new SkillcellError("not_found", "The server has no tool that can be adopted.", { details: { skipped } });
  const manifest = { name, version: "0.1.0", description: `The tools of the MCP server ${name}.`, ...keys, actions };
  const document = new Document(manifest, { aliasDuplicateObjects: false });
  document.commentBefore = HEADER;
  return { text: document.toString({ lineWidth: 0 }), actions: [...actions.keys()], skipped };
}
