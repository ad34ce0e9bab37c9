import { Cancellation } from "../contract/cancellation.js";
import { DEFAULT_LIMITS } from "../contract/limits.js";
import { MB } from "../contract/units.js";
import { emptyGrant } from "../policy/grant.js";
import type { ProgramRequest } from "../sandbox/jail/request.js";
import { runToEnd } from "../sandbox/jail/run-to-end.js";
import { baseMountsOf } from "./jail-request.js";
import type { Facilities, Subject } from "./runner.js";

const LIMITS = { ...DEFAULT_LIMITS, memory: 512 * MB, output: 2 * MB, timeout: 20_000 };

/** Runs a skill's code to query it, in a jail with no grant and with the skill's folder as the working directory. */
export async function runProbe(
  probe: Pick<ProgramRequest, "jail" | "command" | "programs"> & { readable?: string[] },
  subject: Pick<Subject, "skill" | "snapshot">,
  { home, workspace }: Facilities,
  outer: Cancellation,
): Promise<{ status: number; stdout: string; stderr: string }> {
  const grant = { ...emptyGrant(workspace), sealed: [home] };
  const request = {
    ...probe,
    grant,
    limits: LIMITS,
    discardsWrites: false,
    isProbe: true,
    env: {},
    cwd: subject.skill.path,
    baseMounts: baseMountsOf(subject, probe.readable),
  };
  const cancellation = new Cancellation();
  const unwatch = outer.watch((reason) => cancellation.cancel(reason));
  const refuse = () => Promise.reject(new Error("A probe has no effects."));
  let stderr = "";
  try {
    const supervisor = { cancellation, jailEffects: { connect: refuse, noteDiscarded: refuse }, log: () => undefined };
    const { status, stdout } = await runToEnd(
      request,
      supervisor,
      { cpuMs: 0, peakMemoryKb: 0 },
      "",
      (text) => (stderr += text),
    );
    return { status, stdout: new TextDecoder().decode(stdout), stderr: stderr.trim().slice(-2000) };
  } finally {
    unwatch();
  }
}
