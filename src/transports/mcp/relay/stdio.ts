import { setTimeout as sleep } from "node:timers/promises";
import { tryParse } from "../../../contract/json.js";
import { MAX_INPUT_BYTES } from "../../../contract/limits.js";
import { asMessage } from "../../../contract/mcp.js";
import { formatSize, MB } from "../../../contract/units.js";
import { LineSplitter } from "../../../runners/line-splitter.js";
import { type Host, serverActions } from "../../../runtime/index.js";
import { errorAnswer, RPC_ERRORS } from "./answers.js";
import { Relay } from "./relay.js";

const MAX_LINE_BYTES = MAX_INPUT_BYTES + MB;
/** How long the requests that a client has already sent may take once it has closed its side. */
const DRAIN_MS = 30_000;

/** Serves one skill's MCP server on standard input and output, until either is closed or the signal aborts. */
export async function relayOnStdio(host: Host, reference: string, signal: AbortSignal): Promise<void> {
  const { resolver } = await host.setup();
  serverActions((await resolver.resolve(reference)).skill.contract);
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
