import {
  type CallToolResult,
  Client,
  ProtocolError,
  type RequestOptions,
  type Tool,
} from "@modelcontextprotocol/client";
import { EVERY_TOOL, type RemoteBody, type Skill } from "../../contract/contract.js";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { MAX_WAIT_MS } from "../../contract/limits.js";
import type { PinnedTool } from "../../contract/mcp.js";
import { didYouMean } from "../../contract/nearest.js";
import { VERSION } from "../../disk/installation.js";
import { pinned } from "../../policy/tool-pins.js";
import type { Execution } from "../runner.js";
import { clip, skillFailed } from "../thrown.js";
import { screenTools, withheldError } from "./tool-screen.js";

/** Disables the MCP client's timeout, because the call's own limit applies. */
export const UNTIMED = { timeout: MAX_WAIT_MS };
const MAX_PAGES = 100;

/** The tool that a call is for. */
export interface WantedTool {
  home: string;
  skill: Skill;
  body: RemoteBody;
}

/**
 * A client that calls tools declares no capabilities, so a server cannot request sampling, roots or elicitation. One that
 * `onlyLists` declares them all and answers none, because a server may list some tools only for such a client.
 */
export function newClient(mode: "legacy" | "auto", onlyLists = false): Client {
  const capabilities = onlyLists ? { roots: {}, sampling: {}, elicitation: { form: {}, url: {} } } : {};
  return new Client({ name: "skillcell", version: VERSION }, { capabilities, versionNegotiation: { mode } });
}

/** Uses plain requests, because the client's helpers would cache the list and compile untrusted schemas. */
async function listTools(client: Client, options: RequestOptions): Promise<PinnedTool[]> {
  const pages = new Map<string, Tool[]>();
  let params: { cursor?: string } = {};
  for (;;) {
    if (pages.size === MAX_PAGES)
      throw new SkillcellError("invalid_output", "The MCP server's list of tools has no end.");
    const { tools, nextCursor: cursor } = await client.request({ method: "tools/list", params }, options);
    // An empty cursor is valid. A server that uses one to mean the end starts over, so a repeated page ends the list.
    const page = JSON.stringify([cursor, tools]);
    if (pages.has(page)) break;
    pages.set(page, tools);
    if (cursor === undefined) break;
    params = { cursor };
  }
  return [...pages.values()].flat().map(pinned);
}

function pinnedTool({ home, skill, body: { method: name = "", pin } }: WantedTool, tools: PinnedTool[]): PinnedTool {
  const named = tools.filter((tool) => tool.name === name);
  const { allowed, withheld } = screenTools(home, skill, named);
  if (allowed[0]) return allowed[0];
  if (withheld[0]) throw withheldError(skill, withheld[0]);
  if (pin !== undefined)
    throw new SkillcellError("integrity", `The tool \`${name}\` has gone since it was adopted.`, {
      hint: "Adopt the server again under another `--name`, and compare the two manifests.",
      details: { pinned: pin },
    });
  const hint = didYouMean(
    name,
    tools.map((tool) => tool.name),
  );
  throw new SkillcellError("skill_failed", `The MCP server has no tool \`${name}\`.`, { hint });
}

/**
 * Returns the structured content if there is any, else the text, else the raw blocks. Some servers send `null` for no
 * structured content, so `null` counts as a value only if the tool has an output schema.
 */
function outputOf({ content = [], structuredContent, isError }: CallToolResult, { outputSchema }: PinnedTool): unknown {
  const texts = content.flatMap((block) => (block.type === "text" ? [block.text] : []));
  if (isError) throw skillFailed({ message: texts.join("\n") });
  if (structuredContent !== undefined && (structuredContent !== null || outputSchema)) return structuredContent;
  return texts.length === content.length ? texts.join("\n") : { content };
}

export function asCodedError(error: unknown): SkillcellError {
  for (let cause = error; cause instanceof Error; cause = cause.cause)
    if (cause instanceof SkillcellError) return cause;
  if (error instanceof ProtocolError && error.data instanceof SkillcellError) return error.data;
  if (error instanceof ProtocolError)
    return skillFailed({ message: error.message, details: error.data }, { rpcCode: error.code });
  return new SkillcellError("unavailable", `Cannot talk to the MCP server: ${clip(messageOf(error), 500)}`);
}

/** The tool is compared with its pin before every call. */
export async function callTool(
  client: Client,
  wanted: WantedTool,
  { input, progress, cancellation, onlyLists }: Execution,
  options: RequestOptions = UNTIMED,
): Promise<unknown> {
  const { method: name = "", hasAllTools } = wanted.body;
  if (!isRecord(input)) throw new SkillcellError("invalid_input", "The input of an MCP tool is an object.");
  const tools = await listTools(client, options);
  if (name === EVERY_TOOL) {
    const shown = hasAllTools && !onlyLists ? screenTools(wanted.home, wanted.skill, tools).allowed : tools;
    return { server: client.getServerVersion(), tools: shown };
  }
  const tool = pinnedTool(wanted, tools);
  // The client reads the input schema to find arguments that also go in headers. The output schema is omitted, because
  // the call path checks the output.
  const toolDefinition = { name, inputSchema: tool.inputSchema as Tool["inputSchema"] };
  const result = await client.callTool(
    { name, arguments: input },
    {
      ...options,
      toolDefinition,
      signal: cancellation.signal,
      onprogress: ({ progress: done, total, message }) =>
        progress({ done, total, message: message && clip(message, 1000) }),
    },
  );
  return outputOf(result, tool);
}
