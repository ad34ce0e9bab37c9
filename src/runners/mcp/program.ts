import type { SkillcellError } from "../../contract/errors.js";
import { limitExceeded } from "../../contract/limits.js";
import { type McpMessage, parseMessage } from "../../contract/mcp.js";
import { reportBlocked } from "../../sandbox/jail/blocked.js";
import { LineSplitter } from "../line-splitter.js";
import type { Execution } from "../runner.js";
import { type WarmCall, WarmProgram } from "../warm-program.js";
import type { ServerLink } from "./link.js";

const TAIL_LENGTH = 4000;

/** An MCP server on standard input and output, in its jail. It may serve several calls at once. */
export class McpProgram extends WarmProgram implements ServerLink {
  onMessage: ServerLink["onMessage"];
  onText: ServerLink["onText"];
  readonly #lines = new LineSplitter();
  #lineBytes = 0;
  /** The end of standard error, which explains an exit even if another call was the newest when it was printed. */
  #tail = "";

  send(_message: McpMessage, line: string): void {
    this.confinement.jail.stdin.write(`${line}\n`);
    this.warmCall?.supervision.stayAwake();
  }

  /** Runs `work` under a call's limits. If the server ends meanwhile, the call fails with the cause of that. */
  serve(execution: Execution, work: () => Promise<unknown>): Promise<unknown> {
    return this.supervise(execution, (warmCall) =>
      work().then(warmCall.resolve, (error: unknown) => this.isAlive && warmCall.reject(error)),
    );
  }

  explain(errorText: string, execution: Execution): void {
    reportBlocked(this.confinement, execution, errorText);
  }

  /** The server is told of a cancellation, and keeps its state. A limit ends it. */
  protected override stop(warmCall: WarmCall, reason: SkillcellError): void {
    if (reason.code === "cancelled") warmCall.reject(reason);
    else this.kill();
  }

  protected override onStderr(text: string): void {
    this.#tail = (this.#tail + text).slice(-TAIL_LENGTH);
    this.onText?.(text);
    super.onStderr(text);
  }

  protected override stderrOf(warmCall: WarmCall): string {
    return super.stderrOf(warmCall) || this.#tail.trimEnd();
  }

  protected override read(chunk: Buffer): void {
    const { limits } = this.confinement.request;
    if (this.warmCall && !this.charge(this.warmCall, chunk.length)) return;
    const lines = this.#lines.push(chunk);
    this.#lineBytes = lines.length > 0 ? 0 : this.#lineBytes + chunk.length;
    if (this.#lineBytes > limits.output) throw limitExceeded("output", limits);
    for (const line of lines) {
      const message = parseMessage(line);
      if (message) this.onMessage?.(message, line);
      // Many servers print a greeting.
      else if (line.trim() !== "") this.onStderr(`${line}\n`);
    }
  }
}
