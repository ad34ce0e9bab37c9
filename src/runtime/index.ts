/*
 * The call path. Every call takes it, from every transport and at every depth. `call-path.ts` lists its stages:
 *
 *   resolve    `resolve.ts`      who calls, and which skill and entry point the reference names
 *   check      `checks.ts`       verify the skill's files, check the input, and authorize a grant
 *   accept     `accept.ts`       a person's confirmation, and the caller's quota
 *   execute    `execute.ts`      wait for a slot, and run the program with its effects
 *   commit     `execute.ts`      check the output, and land or hold the changes to files
 *   record     `recording.ts`    write the run to history, however it ended
 *
 * Each stage returns an immutable value for the next (`stages.ts`). Other folders import this file, and nothing behind it.
 */

export type { Call } from "./call.js";
export { callStep, createCall, createFrame, runSkill, startCall } from "./call-path.js";
export { checkCall } from "./checks.js";
export { Host, type InstallHooks } from "./host.js";
export type { CallOptions, ExecOptions, RunOptions, RuntimeOptions } from "./options.js";
export { checkEngines } from "./prepare.js";
export { resolveCall, resolveSkill } from "./resolve.js";
export type { RunningCall } from "./running.js";
export type { Authorized, Resolved } from "./stages.js";
export { inputTooLarge } from "./values.js";
