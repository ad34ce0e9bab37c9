import { pathToFileURL } from "node:url";
import { FrameReader } from "../../contract/frames.js";
import type { GuestMessage } from "../../contract/messages.js";
import { brokenProtocol, CellCall, type CellOutcome, ENVELOPE_BYTES } from "../../sandbox/cell/cell-call.js";
import { FrameWriter } from "../../sandbox/cell/frame-writer.js";
import type { Confinement } from "../../sandbox/jail/confinement.js";
import { cellJob } from "../cell-job.js";
import type { Execution } from "../runner.js";
import { type WarmCall, WarmProgram } from "../warm-program.js";

/** Node in a jail, which speaks to the host as a cell does. A call's value is a `CellOutcome`. */
export class NodeProgram extends WarmProgram {
  readonly #url: string;
  readonly #action: string | undefined;
  readonly #writer: FrameWriter;
  readonly #reader = new FrameReader({
    admit: (jsonBytes, partBytes) => this.#current().admit(jsonBytes, partBytes),
    receive: (message, bytes) => this.#receive(message as GuestMessage, bytes),
  });
  #call: CellCall | undefined;

  constructor(confinement: Confinement, file: string, action: string | undefined) {
    super(confinement);
    this.#url = pathToFileURL(file).href;
    this.#action = action;
    this.#writer = new FrameWriter(confinement.jail.stdin);
  }

  call(execution: Execution): Promise<unknown> {
    return this.supervise(execution, (warmCall) => this.#begin(warmCall));
  }

  #begin({ execution, supervision }: WarmCall): void {
    const job = cellJob(execution, this.#url, this.#action);
    const id = (this.#call?.id ?? 0) + 1;
    this.#call = new CellCall(
      id,
      job,
      supervision.budget,
      (message) => {
        if (this.#writer.backlog > job.limits.memory) supervision.enforce(supervision.budget.exceeded("memory"));
        else this.#writer.write(message);
      },
      this.#writer.drained,
    );
    this.#writer.write({ type: "call", call: id, code: id === 1 ? job.code : undefined, ...job.message });
  }

  protected override read(chunk: Buffer): void {
    this.#reader.push(chunk);
  }

  #current(): CellCall {
    if (!this.warmCall || !this.#call) throw brokenProtocol("no call is running.");
    return this.#call;
  }

  #receive(message: GuestMessage, bytes: number): void {
    const call = this.#current();
    if (message.type === "ready") return;
    if (message.call !== call.id) throw brokenProtocol("its call has ended.");
    if (message.type === "end") this.#finish(call, message, bytes);
    else call.receive(message, bytes);
  }

  #finish(call: CellCall, message: GuestMessage & { type: "end" }, bytes: number): void {
    call.job.cancellation.throwIfCancelled();
    if (message.fault === undefined) call.chargeOutput(bytes - ENVELOPE_BYTES);
    call.end();
    this.warmCall?.resolve({
      output: message.output,
      fault: message.fault,
      refusals: call.refusals,
    } satisfies CellOutcome);
    if (message.spent) this.kill();
    else if (message.reading) this.#writer.write({ type: "idle" });
  }
}
