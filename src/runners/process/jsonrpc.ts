import { SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import type { Confinement } from "../../sandbox/jail/confinement.js";
import { LineSplitter } from "../line-splitter.js";
import { structuredError } from "../program-failure.js";
import type { Execution } from "../runner.js";
import { WarmProgram } from "../warm-program.js";
import { parseOutput } from "./one-shot.js";

/** A warm program that answers each line of JSON-RPC with another. It gets one request at a time. */
export class JsonRpcProgram extends WarmProgram {
  readonly #method: string;
  readonly #lines = new LineSplitter();
  #id = 0;

  constructor(confinement: Confinement, method: string) {
    super(confinement);
    this.#method = method;
  }

  call(execution: Execution): Promise<unknown> {
    const request = { jsonrpc: "2.0", id: ++this.#id, method: this.#method, params: execution.input };
    return this.supervise(execution, ({ supervision }) => {
      this.confinement.jail.stdin.write(`${JSON.stringify(request)}\n`);
      supervision.stayAwake();
    });
  }

  protected override read(chunk: Buffer): void {
    if (this.warmCall && !this.charge(this.warmCall, chunk.length)) return;
    for (const line of this.#lines.push(chunk)) if (line.trim() !== "") this.#receive(line);
    // A program must print nothing between calls.
    if (!this.warmCall && this.#lines.isMidLine) this.kill();
  }

  #receive(line: string): void {
    const { warmCall } = this;
    const message = parseOutput(line.replace(/^\uFEFF/, ""));
    const { id, method, error } = isRecord(message) ? message : ({} as Record<string, unknown>);
    const unexplained = "The program answered with an error that has no message.";
    if (warmCall && id === undefined && typeof method === "string") warmCall.log.write(`${line}\n`);
    else if (warmCall && error && (id === this.#id || id === null))
      warmCall.reject(structuredError(message) ?? new SkillcellError("skill_failed", unexplained));
    else if (warmCall && id === this.#id && isRecord(message) && "result" in message) warmCall.resolve(message.result);
    else
      throw new SkillcellError(
        "invalid_output",
        "The program printed a line that is not the JSON-RPC response to this request.",
        {
          hint: 'Answer each line with `{"jsonrpc": "2.0", "id": <its id>, "result": …}`, and send logs to standard error.',
        },
      );
  }
}
