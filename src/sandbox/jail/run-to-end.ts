import { StringDecoder } from "node:string_decoder";
import type { SkillcellError } from "../../contract/errors.js";
import type { Usage } from "../../contract/result.js";
import { reportBlocked } from "./blocked.js";
import { Confinement } from "./confinement.js";
import type { Jail } from "./jail.js";
import type { ProgramRequest } from "./request.js";
import { Supervision, type Supervisor } from "./supervision.js";

const TAIL_LENGTH = 8000;

export interface Ending {
  status: number;
  stdout: Buffer;
  refusal: SkillcellError | undefined;
}

/** Lists the writes of a program whose writes are discarded. */
export async function reportDiscardedWrites(confinement: Confinement, { jailEffects }: Supervisor): Promise<void> {
  for (const effect of confinement.files.discardedWrites()) await jailEffects.noteDiscarded(effect);
}

/** Returns a listener for a jail's standard error that decodes UTF-8 across chunk boundaries. */
export function decoding(listener: (text: string) => void): (bytes: Buffer) => void {
  const decoder = new StringDecoder("utf8");
  return (bytes) => listener(decoder.write(bytes));
}

/**
 * Runs a program in a new jail until its whole process tree is gone, and hands its writes to the call. `connect` wires
 * the streams, and returns a function that reads the end of standard error. Throws if a limit is exceeded.
 */
export async function supervise(
  request: ProgramRequest,
  supervisor: Supervisor,
  usage: Usage,
  connect: (jail: Jail, supervision: Supervision) => () => string,
): Promise<Omit<Ending, "stdout"> & { leftRunning: string[]; hidden: string[] }> {
  const confinement = await Confinement.open(request, supervisor);
  const supervision = new Supervision(confinement, supervisor, usage);
  const { jail } = confinement;
  try {
    const errorTail = connect(jail, supervision);
    const status = await jail.gone;
    supervision.enforce(supervision.budget.charge({ cpuMs: jail.reportedCpuMs, memory: 0 }));
    supervision.end();
    await confinement.endCall(supervisor);
    confinement.files.checkMoves(supervisor, status, errorTail());
    reportBlocked(confinement, supervisor, errorTail(), status !== 0);
    supervisor.cancellation.throwIfCancelled();
    if (request.discardsWrites) await reportDiscardedWrites(confinement, supervisor);
    const hidden =
      confinement.files.plan?.mounts.flatMap(({ path, access }) => (access === "hidden" ? path : [])) ?? [];
    return { status, refusal: supervision.refusal, leftRunning: jail.leftRunning, hidden };
  } finally {
    supervision.end();
    jail.kill();
    confinement.release();
  }
}

/** Gives a program its input as text, and collects its output within `limits.output`. */
export async function runToEnd(
  request: ProgramRequest,
  supervisor: Supervisor,
  usage: Usage,
  stdin: string,
  onStderr: (text: string) => void,
): Promise<Ending> {
  const chunks: Buffer[] = [];
  let tail = "";
  const ending = await supervise(request, supervisor, usage, (jail, supervision) => {
    const isWithinLimit = (bytes: number) => {
      supervision.enforce(supervision.budget.chargeOutput(bytes));
      return !supervisor.cancellation.reason;
    };
    const hear = decoding((text) => {
      tail = (tail + text).slice(-TAIL_LENGTH);
      onStderr(text);
    });
    jail.stdout.on("data", (chunk: Buffer) => isWithinLimit(chunk.length) && chunks.push(chunk));
    jail.onStderr = (bytes) => isWithinLimit(bytes.length) && hear(bytes);
    jail.stdin.end(stdin);
    return () => tail;
  });
  return { ...ending, stdout: Buffer.concat(chunks) };
}
