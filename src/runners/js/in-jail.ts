import { builtFile } from "../../disk/installation.js";
import type { CellOutcome } from "../../sandbox/cell/cell-call.js";
import { reportBlocked } from "../../sandbox/jail/blocked.js";
import { Confinement } from "../../sandbox/jail/confinement.js";
import { directReason } from "../../sandbox/jail/files/jail-files.js";
import { jailed, requestFor } from "../jail-request.js";
import { runOnce } from "../process/one-shot.js";
import type { Execution, Facilities, Program, Subject } from "../runner.js";
import { inWarmProgram, type WarmWork } from "../warm-program.js";
import type { CachedBundle } from "./bundles.js";
import { nodeLaunch } from "./node-launch.js";
import { NodeProgram } from "./node-program.js";

/** Moves the frames to descriptors 4 and 5, and sends all other output to the log. */
const FRAMES_APART = ["/bin/sh", "-c", 'exec "$@" 4<&0 5>&1 0</dev/null 1>&2', "skillcell"];

function ownFrames(stack: string): string {
  const isOurs = (line: string) => line.startsWith("    at ") && /\bnode:|jail\/guest\.cjs|skill:bundle/.test(line);
  return stack
    .slice(-8192)
    .split("\n")
    .filter((line) => !isOurs(line))
    .join("\n");
}

export type Conclude = (outcome: CellOutcome, execution: Execution, mapStack: (stack: string) => string) => unknown;

/** Runs one call in a jail of its own, whose writes are staged. */
async function inOwnJail({ request, make, serve }: WarmWork<NodeProgram>, execution: Execution): Promise<unknown> {
  const confinement = await Confinement.open(await request(), execution);
  const program = make(confinement);
  program.releasesItself = false;
  try {
    const outcome = (await serve(program)) as CellOutcome;
    const { message } = Object(outcome.fault);
    if (typeof message === "string") reportBlocked(confinement, execution, message.slice(-8192));
    return outcome;
  } finally {
    program.kill();
    await program.gone;
    await confinement.endCall(execution).finally(() => confinement.release());
  }
}

/** Whether the host, or another jail, may have to read what the entry has written. Neither can see into its overlay. */
function sharesFiles({ contextUses }: CachedBundle, { grant }: Execution): boolean {
  const has = (wanted: string) => grant.permissions.some(({ kind }) => kind === wanted);
  return contextUses.includes("fs") || (contextUses.includes("exec") && has("exec")) || has("skill");
}

/**
 * An entry that exports a function stays warm, unless a jail for each call would stage its writes. One that exports nothing is
 * a program, started for each call.
 */
export function inJail(subject: Subject, bundle: CachedBundle, facilities: Facilities, conclude: Conclude): Program {
  const { node, file, programs, baseMounts } = nodeLaunch(subject, bundle, facilities);
  const { name, body } = subject.action;
  if (!bundle.hasExports) {
    const protocol = ("protocol" in body && body.protocol) || "json";
    return jailed(async (execution) =>
      runOnce(
        await requestFor(execution, { command: [...node, file()], programs, baseMounts }),
        { protocol, output: subject.action.output },
        execution,
      ),
    );
  }
  const guest = builtFile("jail/guest.cjs");
  const withGuest = { ...baseMounts, readable: [...baseMounts.readable, guest] };
  return jailed(async (execution) => {
    const command = [...FRAMES_APART, ...node, guest, String(execution.limits.memory)];
    let path = "";
    const request = () => {
      path = file();
      return requestFor(execution, { command, programs, baseMounts: withGuest });
    };
    const work: WarmWork<NodeProgram> = {
      request,
      make: (confinement) => new NodeProgram(confinement, path, name),
      serve: (program) => program.call(execution),
    };
    const mayWrite = execution.grant.permissions.some(({ kind }) => kind === "fs-write");
    const stages =
      mayWrite &&
      !execution.discardsWrites &&
      !sharesFiles(bundle, execution) &&
      !directReason(
        { jail: await execution.jail(), grant: execution.grant, discardsWrites: false },
        execution.changes(),
      );
    const outcome = await (stages ? inOwnJail(work, execution) : inWarmProgram(facilities.warm, execution, work));
    return conclude(outcome as CellOutcome, execution, ownFrames);
  });
}
