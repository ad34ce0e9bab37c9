import { type CallToolResult, isCallToolResult } from "@modelcontextprotocol/server";
import { type Failure, SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import type { Advertised } from "../../contract/object-schema.js";
import type { Result } from "../../contract/result.js";
import { formatSize } from "../../contract/units.js";
import { storeResult } from "../../delivery/results.js";
import { validatorFor } from "../../disk/validators.js";
import { failureText } from "../../inspect/failure-text.js";
import { remarksOn } from "../../inspect/refusals.js";
import { isBinaryBlock, liftBinary } from "./binary-data.js";
import { fileBlocks } from "./run-files.js";
import type { McpTransport } from "./transport.js";

export const RESULTS_URI = "skillcell://results/";

type Success = Result & { ok: true };

/** A token is about four bytes of UTF-8, which for Chinese is about one character. */
const BYTES_FOR_EACH_TOKEN = 4;

/** Cuts text to at most `bytes` of UTF-8, at a character boundary. */
function cutText(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes))).read);
}

function shortened(value: unknown, length: number): unknown {
  if (typeof value === "string") return Buffer.byteLength(value) > length ? `${cutText(value, length)}…` : value;
  if (Array.isArray(value)) return value.slice(0, Math.ceil(length / 50)).map((item) => shortened(item, length));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, shortened(item, length)]));
}

/**
 * Shortens a value's strings and arrays until its JSON fits in `bytes`. Returns `undefined` if that is not possible.
 */
function cutValue(value: unknown, bytes: number): unknown {
  let current = value;
  for (let length = Math.floor(bytes * 0.9); length >= 50; length = Math.floor(length * 0.6)) {
    current = shortened(current, length);
    if (Buffer.byteLength(JSON.stringify(current)) <= bytes) return current;
  }
  return undefined;
}

export const textOf = (output: unknown): string => (typeof output === "string" ? output : JSON.stringify(output));

export function failed(failure: Failure): CallToolResult {
  return { isError: true, content: [{ type: "text", text: failureText(failure) }] };
}

/** An output of exactly `{content: [blocks]}` is already an MCP tool result. */
function asContent(output: unknown): CallToolResult | undefined {
  if (!isRecord(output) || !Array.isArray(output.content) || Object.keys(output).length > 1) return undefined;
  return output.content.length > 0 && isCallToolResult(output) ? output : undefined;
}

/** Stores the full result, and returns a sentence that tells the client where to read it. */
function keepWhole({ host }: McpTransport, caller: string, result: Success, uri: string): string {
  try {
    storeResult(host, caller, result);
    return `The whole is the resource ${uri} for 24 hours.`;
  } catch (error) {
    if (error instanceof SkillcellError) return `The whole could not be kept. ${error.message}`;
    throw error;
  }
}

/** A client rejects a result that breaks the output schema. Returns `undefined` if no shortened value is valid. */
async function cutStructure(
  { host }: McpTransport,
  whole: object,
  { schema }: Advertised,
  notice: string,
  budget: number,
): Promise<object | undefined> {
  const short = cutValue(whole, budget);
  const marked = { ...(short as object), _truncated: notice };
  const problems = short ? await (await validatorFor(schema, false, host.contentCache))(marked, budget) : undefined;
  return problems?.length === 0 ? marked : undefined;
}

/** Shortens a result to the budget. Its binary data is sent whole, in blocks of its own, and takes none of the budget. */
async function cut(
  transport: McpTransport,
  caller: string,
  result: Success,
  promised?: Advertised,
): Promise<CallToolResult> {
  const budget = transport.settings.resultTokens * BYTES_FOR_EACH_TOKEN;
  const [uri, size] = [RESULTS_URI + result.run.id, Buffer.byteLength(textOf(result.output))];
  const { schema = true, wrapper } = promised ?? (await transport.find(result.run.skill))?.output ?? {};
  const { rest, blocks } = liftBinary(wrapper ? { [wrapper]: result.output } : result.output, schema, uri);
  const text = textOf(wrapper ? (rest as Record<string, unknown>)[wrapper] : rest);
  const structure = promised && isRecord(rest) ? rest : undefined;
  const share = structure ? budget / 2 : budget;
  const moved = blocks.length > 0 ? " Its binary data follows whole, and is left empty in the text." : "";
  const notice = `This result of ${formatSize(size)} was cut to fit.${moved} ${keepWhole(transport, caller, result, uri)}`;
  const whole = wrapper ? { [wrapper]: result.output } : (result.output as object);
  return {
    content: [
      { type: "text", text: `${cutText(text, share)}\n\n[${notice}]` },
      { type: "resource_link", uri, name: `The whole result of ${result.run.skill}`, size },
      ...blocks,
    ],
    structuredContent:
      structure && promised && ((await cutStructure(transport, structure, promised, notice, share)) ?? whole),
  };
}

function answerOf(
  transport: McpTransport,
  caller: string,
  result: Result,
  promised?: Advertised,
): CallToolResult | Promise<CallToolResult> {
  if (!result.ok) return failed(result.error);
  const { output } = result;
  const budget = transport.settings.resultTokens * BYTES_FOR_EACH_TOKEN;
  const own = promised ? undefined : asContent(output);
  const read = own?.content.filter((block) => !isBinaryBlock(block));
  if (own && Buffer.byteLength(JSON.stringify(read)) <= budget) return own;
  const text = textOf(output);
  const structuredContent = promised?.wrapper ? { [promised.wrapper]: output } : isRecord(output) ? output : undefined;
  if (Buffer.byteLength(text) <= budget) return { content: [{ type: "text", text }], structuredContent };
  return cut(transport, caller, result, promised);
}

/** Adds the files that the call wrote, and the remarks on its run. */
async function withExtras(
  { host }: McpTransport,
  caller: string,
  result: Result,
  answer: CallToolResult,
): Promise<CallToolResult> {
  const content = [...answer.content];
  if (result.files || result.filesLeftOut) content.push(...(await fileBlocks(host, caller, result)));
  const text = remarksOn(result.run);
  if (text !== undefined) content.push({ type: "text", text });
  return {
    ...answer,
    content,
    ...(result.files && { _meta: { "skillcell/run": result.run.id, "skillcell/files": result.files } }),
  };
}

export function toToolResult(
  transport: McpTransport,
  caller: string,
  result: Result,
  promised?: Advertised,
): CallToolResult | Promise<CallToolResult> {
  const answer = answerOf(transport, caller, result, promised);
  if (remarksOn(result.run) === undefined && !result.files && !result.filesLeftOut) return answer;
  return Promise.resolve(answer).then((whole) => withExtras(transport, caller, result, whole));
}
