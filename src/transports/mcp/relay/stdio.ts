import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { SkillcellError, toFailure } from "../../../contract/errors.js";
import { tryParse } from "../../../contract/json.js";
import { MAX_INPUT_BYTES } from "../../../contract/limits.js";
import { asMessage, isRequest, parseMessage } from "../../../contract/mcp.js";
import { formatSize, MB } from "../../../contract/units.js";
import { failureText } from "../../../inspect/failure-text.js";
import { LineSplitter } from "../../../runners/line-splitter.js";
import { type Host, serverActions } from "../../../runtime/index.js";
import { errorAnswer, RPC_ERRORS } from "./answers.js";
import { Relay } from "./relay.js";

const MAX_LINE_BYTES = MAX_INPUT_BYTES + MB;
/** How long the requests that a client has already sent may take once it has closed its side. */
const DRAIN_MS = 30_000;

/** How long a client has to send its first requests, when there is no server to give them to. */
const REFUSAL_MS = 2000;

/** An agent chooses the folder in which this runs, so its user needs to know where the skill was looked for. */
function withServerHint(error: SkillcellError, workspace: string): SkillcellError {
  if (error.code !== "not_found" || error.details.disabled) return error;
  const hint = error.hint.includes("`skillcell install")
    ? `${error.hint} Then run \`skillcell approve\` with its name.`
    : [
        error.hint.startsWith("Did you mean") && error.hint,
        "Put back the server's own entry in the agent's configuration, and run `skillcell adopt` on that file.",
      ]
        .filter(Boolean)
        .join(" ");
  return new SkillcellError(error.code, `${error.message} The workspace is \`${workspace}\`.`, { ...error, hint });
}

/**
 * Answers a client's first requests with an error. An agent shows that error to its user, whereas for a server that
 * only exits it says no more than that the connection closed.
 */
async function refuseClient(error: SkillcellError, signal: AbortSignal): Promise<void> {
  const { stdin, stdout } = process;
  const lines = createInterface({ input: stdin, signal: AbortSignal.any([signal, AbortSignal.timeout(REFUSAL_MS)]) });
  for await (const line of lines) {
    const message = parseMessage(line);
    if (!message || !isRequest(message)) continue;
    stdout.write(`${JSON.stringify(errorAnswer(message.id, RPC_ERRORS.internal, failureText(toFailure(error))))}\n`);
    // A client may first ask for a newer revision, and falls back to this request.
    if (message.method === "initialize") break;
  }
  stdin.destroy();
}

/** Serves one skill's MCP server on standard input and output, until either is closed or the signal aborts. */
export async function relayOnStdio(host: Host, reference: string, signal: AbortSignal): Promise<void> {
  try {
    const { resolver } = await host.setup();
    serverActions((await resolver.resolve(reference)).skill.contract);
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    const explained = withServerHint(error, host.workspace);
    if (!process.stdin.isTTY) await refuseClient(explained, signal);
    throw explained;
  }
  const { stdin, stdout, stderr } = process;
  const write = (line: string) => void stdout.write(`${line}\n`);
  const print = (text: string) => void stderr.write(text);
  const relay = new Relay(host, reference, { write, print, warn: (message) => host.history.onError(message) });
  const refuse = (code: number, problem: string) => write(JSON.stringify(errorAnswer(null, code, problem)));

  function take(line: string): void {
    const value = tryParse(line);
    if (value === undefined) refuse(RPC_ERRORS.parse, "This line is not JSON.");
    // The 2025-03-26 revision allows a batch. Its messages are answered one by one.
    for (const each of [value === undefined ? [] : value].flat()) {
      const message = asMessage(each);
      if (message) relay.receive({ message, line: each === value ? line : JSON.stringify(each) });
      else refuse(RPC_ERRORS.invalidRequest, "This is not a JSON-RPC 2.0 message.");
    }
  }

  const lines = new LineSplitter();
  let lineBytes = 0;
  const stopped = new Promise((stop) => {
    stdout.on("error", stop);
    signal.addEventListener("abort", stop);
    if (signal.aborted) stop(undefined);
    stdin.on("data", (chunk: Buffer) => {
      const complete = lines.push(chunk);
      lineBytes = complete.length > 0 ? 0 : lineBytes + chunk.length;
      for (const line of complete) if (line.trim() !== "") take(line.trim());
      if (lineBytes <= MAX_LINE_BYTES) return;
      refuse(RPC_ERRORS.invalidRequest, `A message may be at most ${formatSize(MAX_LINE_BYTES)}.`);
      stdin.destroy();
    });
  });
  const ended = new Promise((end) => stdin.once("end", end).once("close", end).on("error", end));
  const drained = ended.then(() => Promise.race([relay.drained(), sleep(DRAIN_MS, undefined, { ref: false })]));
  await Promise.race([stopped, drained]);
  stdin.destroy();
  await relay.close();
}
