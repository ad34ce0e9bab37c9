import { SkillcellError } from "../../../contract/errors.js";
import { isFreeToLoad } from "../../../resolution/called-paths.js";
import {
  type Call,
  type CallOptions,
  checkCall,
  createPlaceholderCall,
  type Host,
  resolveForCheck,
} from "../../../runtime/index.js";
import type { Frame, Pin, RunSettings } from "../messages.js";
import { firstDifference, pinsOf } from "../pins.js";

/*
 * A worker gets one step at a time, with the list of workflows above it. For each of those it makes a frame: a call that is
 * checked like any other and never started. The step then runs as a nested call of the innermost frame.
 */

/** This worker does not have the code that a run began with. Another worker may. */
export class CodeMismatch extends SkillcellError {
  constructor(skill: string) {
    super("integrity", `A worker does not have \`${skill}\` as it was when this run began.`, {
      hint: "A run keeps to the code that it began with. Start a worker that has that code, or cancel the run.",
    });
  }
}

async function findPins(call: Call) {
  const resolved = await resolveForCheck(call);
  const { setup, resolution, target } = resolved;
  return { resolved, pins: await pinsOf(setup, await setup.resolver.verify(resolution), target) };
}

/** The frame of a run's outermost call, and the code that this worker has for the run. It is checked anew for each step. */
export async function outermostOf(host: Host, settings: RunSettings, options: CallOptions): Promise<[Call, Pin[]]> {
  const call = createPlaceholderCall(host, settings.reference, options, {});
  if (!isFreeToLoad(await host.setup(), { path: host.workspace }, settings.reference))
    throw new SkillcellError("not_found", "A worker runs a workflow by its name, or by a path within its workspace.");
  const { resolved, pins } = await findPins(call).catch((error: unknown) => {
    const isAbsent = error instanceof SkillcellError && ["not_found", "invalid_manifest"].includes(error.code);
    throw isAbsent && !error.details.disabled ? new CodeMismatch(settings.reference) : error;
  });
  const other = settings.pins && firstDifference(pins, settings.pins);
  if (other) throw new CodeMismatch(other);
  await checkCall(call, resolved);
  return [call, pins];
}

/** Makes the frames of the workflows under the outermost one, and returns the innermost. */
export async function innermostOf(outermost: Call, frames: Frame[]): Promise<Call> {
  let call = outermost;
  for (const { reference, id } of frames) {
    call = createPlaceholderCall(call.host, reference, call.options, { parent: call, id });
    await checkCall(call, await resolveForCheck(call));
  }
  return call;
}
