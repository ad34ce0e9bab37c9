export { createRuntime, type Runtime, type ToolDefinition } from "./api/runtime.js";
export type { Listing, SkillSummary } from "./catalog/listing.js";
export type { Context } from "./contract/context.js";
export type { ErrorCode, Failure } from "./contract/errors.js";
export type { ExecOutput } from "./contract/exec.js";
export type { Problem } from "./contract/problem.js";
export type { Effect, LogEntry, Progress, Refusal, Result, RunInfo } from "./contract/result.js";
export type { Service, ServiceCall } from "./contract/service.js";
export type { Confirmation, ExecOptions, RunOptions, RuntimeOptions } from "./runtime/options.js";
