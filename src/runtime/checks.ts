import { withOwnNames } from "../contract/field-names.js";
import { checkTrusted } from "../resolution/verify.js";
import { authorize } from "./authorize.js";
import type { Call } from "./call.js";
import { checkCommand } from "./exec.js";
import { bringsFiles, takeFiles, withUploads } from "./input-files.js";
import type { Authorized, Resolved, Verified } from "./stages.js";
import { checkInput, copyInput } from "./values.js";

/**
 * Verifies and authorizes a resolved call. Nothing else gives a call a grant: the call path, a schedule, a Temporal worker and
 * the probe of an npm package all come here.
 *
 * Pass `work` for a call that is meant to run, so that its input and a workflow's steps are checked before a person is asked.
 */
export async function checkCall(call: Call, resolved: Resolved, work?: { input: unknown }): Promise<Authorized> {
  const { setup, resolution, target } = resolved;
  const verified = await setup.resolver.verify(resolution);
  const stage = call.advance({ verified, ...resolved });
  checkTrusted(setup, verified, call.above?.verified);
  const input = work && (await checkWork(call, stage, work.input));
  const temporary = target.action === verified.exec ? checkCommand(call, verified, input) : undefined;
  const authority = withUploads(call, await authorize(call, stage, temporary), input);
  return call.advance({ input, authority, ...stage });
}

/** Returns the checked input, with its defaults. */
async function checkWork(call: Call, stage: Verified, given: unknown): Promise<unknown> {
  const { setup, target, verified } = stage;
  (call.tree.durable ?? call.options).checkPinned?.(verified);
  if (target.action.body.kind === "workflow" && !call.isResumed) {
    const { checkBeforeRun } = await import("../resolution/workflow-check.js");
    const warnings = await checkBeforeRun(setup, verified.skill, target, call.mode.simulation !== undefined);
    // The outer workflow's check has reported a step's warnings.
    for (const { path, line, message, hint = "" } of call.step ? [] : warnings)
      call.log({ level: "warn", message: `${path}:${line}: ${message} ${hint}`.trim() });
  }
  let copy = copyInput(withOwnNames(target.action.input, given));
  if (bringsFiles(call, stage, copy.value)) {
    await takeFiles(call, stage, copy.value);
    copy = copyInput(copy.value);
  }
  call.recording.setInput(copy.value, copy.size);
  return checkInput(setup.caches, call.host.contentCache, target, copy);
}
