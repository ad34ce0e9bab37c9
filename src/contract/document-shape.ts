import * as z from "zod";
import type { Path, SourceDocument } from "./document.js";
import { SkillcellError } from "./errors.js";
import { formatPath, isRecord } from "./json.js";
import { MAX_WAIT_MS } from "./limits.js";
import { didYouMean, listOf } from "./nearest.js";
import { PERMISSION_KINDS, parsePermission } from "./permission.js";
import { formatDuration, formatSize, MB, parseDuration, parseSize } from "./units.js";

/* Zod building blocks for the manifest and the configuration, and `readShape`, which reports their errors by line. */

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  object: "a mapping of keys to values",
  record: "a mapping of keys to values",
  array: "a list",
  boolean: "`true` or `false`",
  number: "a number",
  int: "a whole number",
};
const MAX_REPORTED = 50;

/** A mapping with known keys. An unknown key's issue carries the known ones, for the hint. */
export function mapping<Shape extends z.ZodRawShape>(shape: Shape) {
  const error = (issue: z.core.$ZodRawIssue) =>
    issue.code === "unrecognized_keys" ? Object.keys(shape).join() : undefined;
  return z.strictObject(shape, { error }).partial();
}

/** Wraps a parser as a Zod transform. A `SkillcellError` that it throws becomes an issue with the same message and hint. */
export function reading<From, To>(read: (value: From) => To): (value: From, context: z.RefinementCtx) => To {
  return (value, context) => {
    try {
      return read(value);
    } catch (error) {
      if (!(error instanceof SkillcellError)) throw error;
      context.addIssue({ code: "custom", message: error.message, params: { hint: error.hint } });
      return z.NEVER;
    }
  };
}

export function refuse(message: string, hint: string): never {
  throw new SkillcellError("usage", message, { hint });
}

function quantity(parse: (text: string) => number | undefined, most: number, shownMost: string, examples: string) {
  const read = (written: string | number): number => {
    const hint = `Write it like ${examples}.`;
    if (/^[\d.]+$/.test(String(written))) refuse(`\`${written}\` has no unit.`, hint);
    const amount = parse(String(written)) ?? refuse(`\`${written}\` is not understood.`, hint);
    return amount > 0 && amount <= most
      ? amount
      : refuse(`\`${written}\` must be above zero and at most ${shownMost}.`, hint);
  };
  return z.union([z.string(), z.number()]).transform(reading(read));
}

const MAX_SIZE = 1024 * 1024 * MB;

export const size = quantity(parseSize, MAX_SIZE, formatSize(MAX_SIZE), "`64MB` or `1GB`");
export const duration = quantity(parseDuration, 36500 * 86400e3, "100 years", "`30s`, `10m` or `7d`");
export const wait = quantity(parseDuration, MAX_WAIT_MS, formatDuration(MAX_WAIT_MS), "`500ms`, `30s` or `1.5m`");
export const share = z.union([z.string(), z.number()]).transform(
  reading((written) => {
    const fraction = typeof written === "number" ? written : Number(/^([\d.]+) ?%$/.exec(written)?.[1]) / 100;
    return fraction >= 0 && fraction <= 1
      ? fraction
      : refuse(`\`${written}\` is not a share.`, "Write it like `1%` or `0.01`.");
  }),
);
export const megabytes = z
  .number()
  .positive()
  .max(MAX_SIZE / MB)
  .transform((amount) => Math.ceil(amount * MB));

export const limitsShape = mapping({
  memory: size.describe("Memory above what an idle sandbox uses. Default: 256MB."),
  cpu: wait.describe("CPU time, over all threads. Default: 10s."),
  timeout: wait.describe("Time on the clock. Default: 30s."),
  output: size.describe("The size of the output and the logs together. Default: 16MB."),
  processes: z.int().positive().describe("Processes at one time, in a jail."),
  requests: z.int().nonnegative().describe("Network requests in one call. Each redirect counts."),
  requestTimeout: wait.describe("The time for one network request, its body included."),
  tokens: z.int().positive().describe("Model tokens in one call, with the calls that it makes."),
  turns: z.int().positive().describe("Requests to a model, counted like `tokens`. Default for a prompt: 25."),
});

export function permissionList(purpose: "grant" | "denial") {
  const text = z.string({ error: "A permission is one piece of text, with no space after its colon: `fs-read:data`." });
  const one = text.meta({ examples: PERMISSION_KINDS }).transform(reading((each) => parsePermission(each, purpose)));
  return z.array(one).transform((lists) => lists.flat());
}

/** A key left empty means the same as no key, except within the parts that `isOpaque` names. */
function withoutEmptyKeys(value: unknown, isOpaque: (path: Path) => boolean, path: Path = []): unknown {
  if (isOpaque(path)) return value;
  if (Array.isArray(value)) return value.map((item, at) => withoutEmptyKeys(item, isOpaque, [...path, at]));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(entries.map(([key, item]) => [key, withoutEmptyKeys(item, isOpaque, [...path, key])]));
}

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "It is missing.";
  if (issue.code === "invalid_type") return `It must be ${TYPE_NAMES[issue.expected] ?? issue.expected}.`;
  if (issue.code === "invalid_value") return `It must be one of ${listOf(issue.values.map(String))}.`;
  if (issue.code === "invalid_union") return "It has none of the forms that this key takes.";
  return undefined;
}

interface ShapeRules {
  /** Where an unknown key is only a warning. */
  isLenient(path: Path): boolean;
  /** Where the data is the user's own, and is passed on untouched. */
  isOpaque(path: Path): boolean;
  hint: string;
}

/** Parses a document's data with a Zod shape. On errors, adds them to the document's findings and returns `undefined`. */
export function readShape<Shape extends z.ZodType>(
  document: SourceDocument,
  shape: Shape,
  rules: ShapeRules,
): z.output<Shape> | undefined {
  if (document.value === undefined) return undefined;
  const data = withoutEmptyKeys(document.value, rules.isOpaque);
  const first = shape.safeParse(data, { error: describe });
  if (first.success) return document.findings.errors.length > 0 ? undefined : first.data;
  for (const issue of first.error.issues.slice(0, MAX_REPORTED)) {
    if (issue.code !== "unrecognized_keys") {
      const hint = (issue.code === "custom" && issue.params?.hint) || rules.hint;
      const place = issue.path.length > 0 ? `\`${formatPath(issue.path)}\`` : "The file";
      document.error(issue.path, `${place}: ${issue.message}`, hint);
      continue;
    }
    const known = issue.message.split(",");
    // A shape may take a lone value for a list of one, and its path then has an index that the data lacks.
    const holder = issue.path.reduce(
      (node, key) => (key === 0 && !Array.isArray(node) ? node : (node as Record<PropertyKey, unknown>)[key]),
      data,
    );
    for (const [at, key] of issue.keys.entries()) {
      Reflect.deleteProperty(holder as object, key);
      if (at >= MAX_REPORTED) continue;
      const path = [...issue.path, key];
      const hint = didYouMean(key, known) ?? (known.length <= 10 ? `The keys here are ${listOf(known)}.` : rules.hint);
      if (rules.isLenient(issue.path))
        document.warn(path, `\`${formatPath(path)}\` is not a known key, and is ignored.`, hint);
      else document.error(path, `\`${formatPath(path)}\` is not a known key.`, hint);
    }
  }
  if (document.findings.errors.length > 0) return undefined;
  const second = shape.safeParse(data);
  if (!second.success) document.error([], "The file has too many errors to list.", rules.hint);
  return second.data;
}
