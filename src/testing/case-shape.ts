import { posix } from "node:path";
import { isUint8Array } from "node:util/types";
import * as z from "zod";
import { mapping, reading, refuse } from "../contract/document-shape.js";
import { ERROR_CODES, type ErrorCode, messageOf, SkillcellError } from "../contract/errors.js";
import { formatPath } from "../contract/json.js";
import { READING_KINDS } from "../contract/messages.js";
import { TIMEZONE_HINT, timezoneProblem } from "../contract/timezone.js";
import { parseTime } from "../contract/units.js";
import type { Fixture } from "./case.js";

const text = z.string();
const code = z.enum(Object.keys(ERROR_CODES) as [ErrorCode]);
const content = z.union([
  text,
  z.custom<Uint8Array>(isUint8Array),
  z.strictObject({ base64: z.base64() }).transform(({ base64 }) => Buffer.from(base64, "base64")),
]);
const asMapping = (given: unknown) => (typeof given === "string" ? { code: given } : given);
const error = z.preprocess(asMapping, mapping({ code, message: text, type: text, retryable: z.boolean() }));

function timeOf(given: string | number | Date): number {
  if (typeof given !== "string") return Number(given);
  return parseTime(given, "Z") ?? refuse(`\`${given}\` is not a time.`, "Write it like `2030-01-02T03:04:05Z`.");
}

const headers = z.record(text, text).check(({ value, issues }) => {
  try {
    new Headers(value);
  } catch (cause) {
    issues.push({ code: "custom", message: messageOf(cause), input: value });
  }
});

/** A key left empty is an empty file. */
function filesOf<Shape extends z.ZodType>(shape: Shape) {
  return z
    .record(
      text,
      z.preprocess((given) => given ?? "", shape),
    )
    .check(({ value, issues }) => {
      for (const name of Object.keys(value).filter((each) => /^(?:\/|\.\.(?:\/|$))/.test(posix.normalize(each))))
        issues.push({ code: "custom", message: "It is outside the test's workspace.", path: [name], input: name });
    });
}

const mocks = mapping({
  fetch: z.array(
    mapping({
      url: text,
      method: text,
      status: z.int().min(200).max(999),
      headers,
      body: content,
      json: z.unknown(),
      redirectedTo: text,
      bodyError: error,
      error,
    }).required({ url: true }),
  ),
  exec: z.array(
    mapping({ program: text, args: z.array(text), exitCode: z.int(), stdout: text, stderr: text, error }).required({
      program: true,
    }),
  ),
  call: z.array(
    mapping({ skill: text, input: z.unknown(), output: z.unknown(), error, real: z.boolean() }).required({
      skill: true,
    }),
  ),
  dns: z.array(mapping({ host: text, addresses: z.array(text), error }).required({ host: true })),
  llm: z.array(
    mapping({
      when: text,
      text,
      json: z.unknown(),
      tools: z.array(mapping({ name: text, input: z.unknown() }).required({ name: true })),
      error,
    }),
  ),
  service: z.array(mapping({ service: text, method: text, output: z.unknown(), error }).required({ service: true })),
});

const fixtureShape = mapping({
  files: filesOf(content),
  env: z.record(text, text),
  allow: z.array(text),
  cache: z.record(text, z.unknown()),
  now: z.union([text, z.number(), z.date()]).transform(reading(timeOf)),
  timezone: text.refine((name) => timezoneProblem(name) === undefined, TIMEZONE_HINT),
  readings: z.partialRecord(z.enum(READING_KINDS), z.array(z.tuple([z.union([z.number(), text]), z.int()]))),
  mocks,
});

const expectation = mapping({
  output: z.unknown(),
  contains: z.unknown(),
  sent: z.array(z.unknown()),
  error,
  files: filesOf(z.union([z.literal(false), content])),
}).refine((given) => !given.error || !("output" in given || "contains" in given), {
  message: "A call gives an output or an error, so a case cannot expect both.",
});

export const caseShape = mapping({
  version: z.literal(1, "This Skillcell reads only cases of version 1. Upgrade it."),
  name: text,
  action: text,
  input: z.unknown(),
  ...fixtureShape.shape,
  expect: expectation,
});

/** Checks a fixture that was built in code against the same rules as a case file. */
export function checkFixture(given: unknown): Fixture {
  const { data, error } = fixtureShape.safeParse(given);
  if (data) return data;
  const [issue] = error.issues as [z.core.$ZodIssue];
  const isUnknown = issue.code === "unrecognized_keys";
  const key = formatPath(isUnknown ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path);
  const problem = isUnknown ? "is not a known key." : `is not valid. ${issue.message}`;
  throw new SkillcellError("usage", `The test's \`${key}\` ${problem}`, {
    hint: "Every key is described in `docs/testing.md`.",
  });
}
