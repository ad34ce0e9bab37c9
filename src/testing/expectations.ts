import { isDeepStrictEqual } from "node:util";
import { createTwoFilesPatch } from "diff";
import { stringify } from "yaml";
import type { Expectation } from "./case.js";
import { fileAt, type TestRun } from "./fixture.js";
import { partLike } from "./matching.js";

const MAX_DIFF = 8000;

function differenceOf(subject: string, expected: unknown, actual: unknown): string[] {
  if (isDeepStrictEqual(expected, actual)) return [];
  const [from, to] = [expected, actual].map(
    (value) => stringify(value, { sortMapEntries: true, lineWidth: 0 }) ?? "",
  ) as [string, string];
  const patch = createTwoFilesPatch("expected", "actual", from, to, undefined, undefined, { timeout: 1000 });
  return [`${subject} differs:\n${patch?.replace(/^=+\n/, "").slice(0, MAX_DIFF).trimEnd() ?? "too much to show"}`];
}

function shown(content: string | Uint8Array | false | undefined): string | false {
  if (content === undefined || content === false) return false;
  const bytes = Buffer.from(content);
  return Buffer.from(bytes.toString()).equals(bytes) ? bytes.toString() : `base64: ${bytes.toString("base64")}`;
}

function holdsText(output: unknown, part: unknown): boolean {
  return typeof output === "string" && typeof part === "string" && output.includes(part);
}

/**
 * Describes each way in which a run differs from a case's expectations. A case that expects no error expects success.
 */
export function unmetExpectations(testRun: TestRun, expected: Expectation = {}): string[] {
  const { result, isUnmocked, requests } = testRun;
  if (!result.ok && (isUnmocked || !expected.error)) {
    const { code, message, details } = result.error;
    const frames =
      typeof details.stack === "string" ? details.stack.split("\n").filter((line) => /^\s+at /.test(line)) : [];
    return [[`${message} [${code}]`, ...frames.slice(0, 5)].join("\n")];
  }
  const problems = Object.entries(expected.files ?? {}).flatMap(([name, content]) =>
    differenceOf(`\`${name}\``, shown(content), shown(fileAt(testRun, name))),
  );
  const sent = requests.filter(({ type }) => type === "service").map(({ input }) => input);
  if (expected.sent) problems.push(...differenceOf("What was sent", expected.sent, partLike(sent, expected.sent)));
  if (!result.ok) {
    const { code, message, details } = result.error;
    const part = expected.error?.message;
    const actual = { code, type: details.type, message: part !== undefined && message.includes(part) ? part : message };
    const wrong = differenceOf("The error", expected.error, partLike(actual, expected.error));
    return [...wrong.map((problem) => `${problem}\nIt said: ${message}`), ...problems];
  }
  if (expected.error) return differenceOf("The result", { error: expected.error }, { output: result.output });
  return [
    ...("output" in expected ? differenceOf("The output", expected.output, result.output) : []),
    ...("contains" in expected && !holdsText(result.output, expected.contains)
      ? differenceOf("The output", expected.contains, partLike(result.output, expected.contains))
      : []),
    ...problems,
  ];
}
