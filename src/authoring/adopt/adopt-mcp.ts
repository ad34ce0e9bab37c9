import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EVERY_TOOL } from "../../contract/contract.js";
import { fromFailure, SkillcellError } from "../../contract/errors.js";
import { asName, type PinnedTool, slugOf } from "../../contract/mcp.js";
import { looseName } from "../../contract/reference.js";
import { writeAtomically } from "../../disk/files.js";
import { type CallOptions, type Host, runSkill } from "../../runtime/index.js";
import { manifestBeforeLogin, mcpManifest } from "./mcp-manifest.js";
import { type ServerKeys, serverKeysOf } from "./mcp-server.js";

const MANIFEST_NAMES = ["skill.yaml", "skill.yml", "skills.yaml", "skill.json", "manifest.json"];

export interface McpAdoption {
  /** The command that starts the server, or its URL. */
  server: string;
  /** By default, the name of `folder`, or else the name that the server reports. */
  name?: string;
  /** An absolute path. By default `skills/<name>` in the workspace. */
  folder?: string;
  allow: string[];
  headers: string[];
}

/**
 * Lists the server's tools by running a temporary skill, so that the server is sandboxed as in any call. That call needs no
 * further approval, because the user has just typed the command and its permissions. There are no `tools` if the server
 * asks for an OAuth login.
 */
async function listTools(
  host: Host,
  keys: ServerKeys,
  options: CallOptions,
): Promise<{ server?: { name: string }; tools?: PinnedTool[] }> {
  const folder = mkdtempSync(join(tmpdir(), "skillcell-mcp-"));
  try {
    writeFileSync(
      join(folder, "skill.json"),
      JSON.stringify({ name: "mcp-server", ...keys, mcp: { ...keys.mcp, tool: EVERY_TOOL } }),
    );
    const result = await runSkill(host, folder, {}, { ...options, yes: true });
    if (!result.ok && result.error.code === "unauthenticated" && "url" in keys.mcp) {
      if (result.error.details.hasOAuth) return { server: { name: new URL(keys.mcp.url).hostname } };
      throw fromFailure({
        ...result.error,
        hint: 'Give it a token with `--header "Authorization: Bearer <secret:NAME>"`.',
      });
    }
    if (!result.ok) throw fromFailure(result.error);
    return result.output as { tools: PinnedTool[] };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A server chooses its own name, so that name must not be allowed to hide an existing skill. */
async function checkFree(host: Host, name: string): Promise<void> {
  const { catalog } = await host.setup();
  const taken = (await catalog.scan()).entries.find((entry) => looseName(entry.name) === looseName(name));
  if (!taken) return;
  throw new SkillcellError("conflict", `The server calls itself \`${name}\`, as a ${taken.scope} skill does.`, {
    hint: "Give it another with `--name`.",
  });
}

/** Writes a manifest with one pinned action for each tool of an MCP server. */
export async function adoptMcpServer(host: Host, request: McpAdoption, options: CallOptions) {
  const given = request.folder;
  const keys = serverKeysOf(request.server, host.workspace, request.allow, request.headers);
  const { server, tools } = await listTools(host, keys, options);
  const own = (given ?? server?.name ?? "mcp-server").split(/[\\/]/).at(-1) as string;
  const name = request.name ?? (given ? asName(own) : slugOf(own));
  const folder = given ?? join(host.workspace, "skills", name);
  const path = join(folder, "skill.yaml");
  if (MANIFEST_NAMES.some((each) => existsSync(join(folder, each))))
    throw new SkillcellError("conflict", `\`${folder}\` already has a manifest.`, {
      hint: "Choose another `--name` or folder.",
    });
  if (!request.name && !given) await checkFree(host, name);
  const { text, actions, skipped } = tools ? mcpManifest(name, keys, tools) : manifestBeforeLogin(name, keys);
  mkdirSync(folder, { recursive: true });
  writeAtomically(path, text);
  return { name, path, actions, skipped, needsLogin: tools === undefined };
}
