import * as z from "zod";
import { ERROR_CODES, type ErrorCode, SkillcellError } from "../../contract/errors.js";
import { MAX_FILES } from "../../contract/files.js";
import { formatPath, isRecord } from "../../contract/json.js";
import { MAX_CALL_DEPTH, MAX_WAIT_MS } from "../../contract/limits.js";
import { didYouMean } from "../../contract/nearest.js";
import { LOG_LEVELS } from "../../contract/result.js";
import { clip } from "../../runners/thrown.js";
import { PROTOCOL } from "./subjects.js";

export const token = z.string().regex(/^[\w-]{1,64}$/);
const name = z.string().min(1).max(255);
/** A worker reads from whichever bucket a request names, so only a name that no other client can guess keeps a file private. */
const objectName = z.uuidv4("It must be a random UUID, such as `crypto.randomUUID()` gives");

const requestShape = z
  .strictObject({
    v: z.literal(PROTOCOL),
    input: z.unknown(),
    input_object: token,
    files: z
      .array(z.strictObject({ field: z.string(), name: z.string().optional(), object: objectName }))
      .max(MAX_FILES),
    // The prefix keeps a caller from pointing a worker at a bucket that is not meant for Skillcell.
    bucket: z.string().regex(/^skillcell-[\w-]{1,64}$/, "It must be a name that starts with `skillcell-`"),
    id: token,
    caller: name,
    timeout_ms: z.number().nonnegative().max(MAX_WAIT_MS),
    traceparent: z.string(),
    trace_id: z.string().regex(/^[\da-f]{32}$/),
    idempotency_key: name,
    dry_run: z.boolean(),
    record: z.boolean(),
    deny: z.array(z.string()),
    callback_url: z.string(),
    follow: z.boolean(),
    depth: z.int().min(0).max(MAX_CALL_DEPTH),
    counted: z.boolean(),
  })
  .partial();

export type CallRequest = z.output<typeof requestShape>;

export function checkVersion(message: unknown, whose: string): void {
  if (isRecord(message) && typeof message.v === "number" && message.v > PROTOCOL)
    throw new SkillcellError(
      "incompatible",
      `${whose} is in version ${message.v}, and this Skillcell reads ${PROTOCOL}.`,
      {
        hint: "Upgrade Skillcell.",
      },
    );
}

/**
 * Parses a call request. Unknown fields are rejected, or a misspelt `dry_run` would run for real. A `null` counts as
 * absent, because many clients write absent fields that way.
 */
export function readRequest(message: unknown): CallRequest {
  checkVersion(message, "The message");
  const isSet = ([key, value]: [string, unknown]) => value !== null || key === "input";
  const hasNulls = isRecord(message) && Object.values(message).includes(null);
  const { data, error } = requestShape.safeParse(
    hasNulls ? Object.fromEntries(Object.entries(message).filter(isSet)) : message,
  );
  if (data) return data;
  const [issue] = error.issues;
  const hint = 'Send `{"input": …}`. `docs/nats.md` lists the other fields.';
  if (issue?.code !== "unrecognized_keys")
    throw new SkillcellError("usage", `\`${formatPath(issue?.path ?? []) || "The message"}\`: ${issue?.message}.`, {
      hint,
    });
  const key = clip(issue.keys[0] ?? "", 100);
  throw new SkillcellError("usage", `\`${key}\` is not a field of a call.`, {
    hint: didYouMean(key, Object.keys(requestShape.shape)) ?? hint,
  });
}

const outcome = {
  run: z.object({
    id: z.string(),
    traceId: z.string(),
    skill: z.string(),
    version: z.string(),
    durationMs: z.number(),
    cpuMs: z.number(),
    peakMemoryKb: z.number(),
    cached: z.literal(true).optional(),
    unsandboxed: z.literal(true).optional(),
  }),
  effects: z.array(z.looseObject({ skill: z.string(), type: z.string(), target: z.string() })).optional(),
  files: z
    .array(
      z.object({
        path: z.string(),
        size: z.int().nonnegative(),
        mediaType: z.string(),
        sha256: z.string(),
        skill: z.string(),
        object: token.optional(),
      }),
    )
    .optional(),
  filesLeftOut: z.int().nonnegative().optional(),
  worker: z.object({
    id: z.string(),
    host: z.string(),
    digest: z.string().optional(),
    started: z.boolean(),
    cost: z.number().nonnegative(),
  }),
};
const failure = z.object({
  code: z.enum(Object.keys(ERROR_CODES) as ErrorCode[]),
  message: z.string(),
  hint: z.string(),
  retryable: z.boolean(),
  details: z.record(z.string(), z.unknown()),
});

export const deliveryShape = z.discriminatedUnion("ok", [
  z.object({ ok: z.literal(true), output: z.unknown(), ...outcome }),
  z.object({ ok: z.literal(false), error: failure, ...outcome }),
]);

const text = z.string();
export const eventShape = z.discriminatedUnion("event", [
  z.object({ event: z.literal("alive") }),
  z.object({
    event: z.literal("log"),
    data: z.object({ skill: text, level: z.enum(LOG_LEVELS), message: text, data: z.unknown().optional() }),
  }),
  z.object({
    event: z.literal("progress"),
    data: z.object({ skill: text, done: z.number(), total: z.number().optional(), message: text.optional() }),
  }),
]);
