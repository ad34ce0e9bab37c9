import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { inputOf, type ToolSpec } from "../../catalog/tool.js";
import { SkillcellError, toFailure } from "../../contract/errors.js";
import { clip } from "../../runners/thrown.js";
import { definitionOf, describe, FINDER_TOOLS, missing, search } from "./finder.js";
import { HeldCall } from "./held-call.js";
import { failed, toToolResult } from "./results.js";
import type { McpTransport } from "./transport.js";

type Answer = CallToolResult | InputRequiredResult;

function checkForModels({ skill, isUserOnly }: ToolSpec): void {
  if (!isUserOnly) return;
  throw new SkillcellError("permission_denied", `Only a person may start \`${skill}\`.`, {
    hint: "Its `SKILL.md` sets `disable-model-invocation`. Ask the user to start it.",
  });
}

export function serveTools(server: Server, transport: McpTransport, caller: string): void {
  /** Only the operator's client can confirm for a person. Another caller's calls are parked instead. */
  function canAsk({ mcpReq: { envelope } }: ServerContext): boolean {
    const sent = (envelope as Record<string, ClientCapabilities | undefined> | undefined)?.[
      CLIENT_CAPABILITIES_META_KEY
    ];
    const { elicitation } = sent ?? server.getClientCapabilities() ?? {};
    return caller === "" && elicitation !== undefined && (elicitation.form !== undefined || !elicitation.url);
  }

  function heldFor(skill: string, context: ServerContext): HeldCall {
    const state = context.mcpReq.requestState();
    if (state === undefined)
      return new HeldCall(transport, skill, caller, canAsk(context), context.mcpReq._meta?.traceparent);
    const held = transport.held.get(String(state));
    if (held?.call.reference === skill && caller === "" && transport.held.delete(String(state))) return held;
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, "No call waits for this answer. Call the tool again.");
  }

  async function run(
    skill: string,
    input: unknown,
    context: ServerContext,
    promised?: ToolSpec["output"],
  ): Promise<Answer> {
    const step = await heldFor(skill, context).advance(context, input);
    return "run" in step && "ok" in step ? toToolResult(transport, caller, step as never, promised) : step;
  }

  async function runFound(
    { name, input = {}, ...others }: Record<string, unknown>,
    context: ServerContext,
  ): Promise<Answer> {
    if (typeof name !== "string") return missing("name");
    // If a misplaced field were ignored, the skill would run with its defaults.
    const [stray] = Object.keys(others);
    if (stray !== undefined) {
      const hint = "The skill's own fields go inside `input`.";
      throw new SkillcellError("invalid_input", `\`run\` has no field \`${clip(stray, 100)}\`.`, { hint });
    }
    const [, bare = name, range = ""] = /^([^@]+)(@.*)$/s.exec(name) ?? [];
    const tool = await transport.find(bare);
    if (tool && transport.mayUse(caller, tool)) checkForModels(tool);
    return tool && transport.mayUse(caller, tool)
      ? run(tool.skill + range, inputOf(tool, input), context)
      : run(name, input, context);
  }

  async function callTool(name: string, args: Record<string, unknown>, context: ServerContext): Promise<Answer> {
    const finder = FINDER_TOOLS.some((each) => each.name === name);
    const isCompact = finder && (await transport.toolsFor(caller)).length > transport.settings.maxTools;
    const tool = isCompact ? undefined : await transport.named(name);
    if (tool && transport.mayUse(caller, tool)) {
      checkForModels(tool);
      return run(tool.skill, inputOf(tool, args), context, tool.output);
    }
    if (!finder)
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `not_found: There is no tool \`${clip(name, 100)}\`.`);
    return name === "run" ? runFound(args, context) : (name === "search" ? search : describe)(transport, caller, args);
  }

  server.setRequestHandler("tools/list", async () => {
    const tools = await transport.toolsFor(caller);
    return { tools: tools.length > transport.settings.maxTools ? FINDER_TOOLS : tools.map(definitionOf) };
  });
  server.setRequestHandler("tools/call", ({ params }, context) =>
    callTool(params.name, params.arguments ?? {}, context).catch((error: unknown) => {
      if (error instanceof ProtocolError) throw error;
      return failed(toFailure(error));
    }),
  );
}
