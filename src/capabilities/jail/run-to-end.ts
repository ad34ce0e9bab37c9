import type { SkillcellError } from "../../contract/errors.js";
import type { Usage } from "../../contract/result.js";
import { shownPath } from "../../policy/file-access.js";
import { Confinement, type ProgramRequest } from "./confinement.js";
import { type Overseer, Supervision } from "./supervision.js";

export interface Ending {
  status: number;
  stdout: Buffer;
  refusal: SkillcellError | undefined;
}

export async function reportDiscarded(confinement: Confinement, { carryOut }: Overseer): Promise<void> {
  for (const { path, isRemoved, bytes } of confinement.discarded()) {
    const effect = {
      type: isRemoved ? "fs.remove" : "fs.write",
      target: shownPath(confinement.request.grant, path),
      bytes,
    };
    await carryOut(() => ({ effect, run: () => undefined }));
  }
}

/** Runs a program in a new jail, and gives its ending once its whole tree is gone. A limit that it passes is thrown. */
export async function runToEnd(
  request: ProgramRequest,
  overseer: Overseer,
  usage: Usage,
  stdin: string,
  onStderr: (text: string) => void,
): Promise<Ending> {
  const confinement = await Confinement.open(request, overseer.cancellation);
  const supervision = new Supervision(confinement, overseer, usage);
  const { jail } = confinement;
  const chunks: Buffer[] = [];
  const isWithinLimit = (bytes: number) => {
    supervision.enforce(supervision.budget.chargeOutput(bytes));
    return !overseer.cancellation.reason;
  };
  try {
    jail.stdout.on("data", (chunk: Buffer) => isWithinLimit(chunk.length) && chunks.push(chunk));
    jail.onStderr = (text) => isWithinLimit(Buffer.byteLength(text)) && onStderr(text);
    jail.stdin.end(stdin);
    const status = await jail.gone;
    supervision.enforce(supervision.budget.charge({ cpuMs: jail.reportedCpuMs, memory: 0 }));
    overseer.cancellation.throwIfCancelled();
    await reportDiscarded(confinement, overseer);
    return { status, stdout: Buffer.concat(chunks), refusal: supervision.refusal };
  } finally {
    supervision.end();
    confinement.release();
  }
}
