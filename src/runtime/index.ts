/*
 * The call path. Every call takes it, from every transport and at every depth. `call-path.ts` lists its stages:
 *
 *   resolve    `resolve.ts`        who calls, and which skill and entry point the reference names
 *   check      `checks.ts`         verify the skill's files, check the input, and authorize a grant
 *   accept     `accept.ts`         a person's confirmation, and the caller's quota. A worker's skill is sent on from here
 *   open       `effect-scope.ts`   set up the call's effects. A cached result is returned from here
 *   prepare    `prepare.ts`        bundle the code, and install the packages
 *   start      `execute.ts`        wait for a concurrency slot
 *   execute    `execute.ts`        run the program
 *   commit     `execute.ts`        check the output, and land or hold the changes to files
 *   record     `recording.ts`      hand the run to history, however it ended
 *
 * Each stage returns an immutable value for the next (`stages.ts`). Other folders import this file, and nothing behind it.
 */

export type { Call } from "./call.js";
export { callStep, createCall, createPlaceholderCall, runSkill, startCall } from "./call-path.js";
export { checkCall } from "./checks.js";
export { Host, type InstallHooks } from "./host.js";
export type { CallOptions, ExecOptions, RunOptions, RuntimeOptions } from "./options.js";
export { checkEngines } from "./prepare.js";
export { serverActions } from "./relayed.js";
export { resolveForCheck, resolveSkill } from "./resolve.js";
export type { RunningCall } from "./running.js";
export type { Authorized, Resolved } from "./stages.js";
export { inputTooLarge } from "./values.js";
