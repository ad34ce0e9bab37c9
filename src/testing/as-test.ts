import { isUtf8 } from "node:buffer";
import { Document, isSeq, visit } from "yaml";
import type { Failure } from "../contract/errors.js";
import type { ResponseHead } from "../contract/messages.js";
import type { Answer } from "../contract/model.js";
import { POST_PROCESS } from "../contract/prompt.js";
import { timezoneProblem } from "../contract/timezone.js";
import { SESSION_CALL } from "../effects/mode.js";
import { HIDDEN } from "../history/credential-patterns.js";
import { lacksCredentials } from "../history/credentials.js";
import { decodeJournal, type JournalExchange } from "../history/journal.js";
import { redactedExchanges } from "../history/older-records.js";
import { getRunWithInput, storedJournal } from "../history/queries.js";
import type { Database } from "../storage/database.js";
import { RecordedFiles } from "./recorded-files.js";

/** These headers describe the connection, and the recorded body is already decoded, so a mock leaves them out. */
const TRANSPORT_HEADERS = /^(?:connection|keep-alive|date|set-cookie|transfer-encoding|content-(?:length|encoding))$/;

const contentOf = (bytes: Buffer) => (isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString("base64") });
const errorOf = (error?: Failure) =>
  error && {
    code: error.code,
    message: error.message,
    type: error.details.type,
    retryable: error.retryable || undefined,
  };
const unlessEmpty = <Value extends object>(value: Value) =>
  Object.values(value).some((item) => item !== undefined) ? value : undefined;

function turnMock({ value = {} }: JournalExchange): object {
  const { text, calls = [] } = value as Partial<Answer>;
  return { text, tools: unlessEmpty(calls.map(({ name, input }) => ({ name, input }))) };
}

function mocksOf(exchanges: JournalExchange[]): object {
  // Denials need no mock, because a test checks permissions again. A prompt's handler needs none, because it really
  // runs.
  const answered = exchanges.filter(
    ({ order, error, args }) =>
      order !== undefined &&
      args.skill !== `:${POST_PROCESS}` &&
      (error?.code !== "permission_denied" || error.details.skill),
  );
  const of = (name: string, mock: (exchange: JournalExchange) => object) =>
    unlessEmpty(
      answered
        .filter(({ operation }) => operation === name)
        .map((each) => ({ ...mock(each), error: errorOf(each.error) })),
    );
  const readsOf = (handle: unknown) =>
    answered.filter(({ operation, args }) => operation === "fetch.read" && args.handle === handle);
  return {
    fetch: of("fetch", ({ args: { url = "*", method, handle }, value }) => {
      const head = value as ResponseHead | undefined;
      const reads = readsOf(handle);
      const headers = Object.fromEntries(head?.headers.filter(([name]) => !TRANSPORT_HEADERS.test(name)) ?? []);
      return {
        url,
        method,
        status: head?.status,
        headers: unlessEmpty(headers),
        body: head && contentOf(Buffer.concat(reads.flatMap(({ value }) => (value ? [value as Uint8Array] : [])))),
        redirectedTo: head?.redirected ? head.url : undefined,
        bodyError: errorOf(reads.find(({ error }) => error)?.error),
      };
    }),
    exec: of("exec", ({ args, value }) => ({ program: args.program, args: args.args, ...(value as object) })),
    call: of("call", ({ args, value }) => ({ skill: args.skill, input: args.input, output: value })),
    dns: of("dns.resolve", ({ args, value }) => ({ host: args.host, addresses: value })),
    llm: of("llm.turn", turnMock) ?? of("llm.generate", turnMock),
    service: of("service", ({ args, value }) => ({ service: args.service, method: args.method, output: value })),
  };
}

function cacheOf(exchanges: JournalExchange[]): Record<string, unknown> {
  const firsts = new Map(
    exchanges
      .filter(({ operation }) => operation.startsWith("cache."))
      .reverse()
      .map((each) => [String(each.args.key), each]),
  );
  return Object.fromEntries(
    [...firsts].flatMap(([key, { value }]) => (typeof value === "string" ? [[key, JSON.parse(value)]] : [])),
  );
}

/**
 * Writes a recorded run as a YAML case. The case for a failed run expects success, so it fails until the skill is
 * fixed.
 */
export function asTest(database: Database, id: string): string {
  const run = getRunWithInput(database, id);
  const stored = storedJournal(database, run.id);
  const {
    exchanges: recorded = [],
    // Mocks answer at their own pace, so a test case has no use for the order of timers.
    readings: { timer: _timer, ...readings } = {},
    variables = [],
    timeZone = "UTC",
  } = stored === undefined ? {} : decodeJournal(stored);
  const exchanges = redactedExchanges(getRunWithInput(database, id, "as stored"), recorded);
  const { files, moved } = new RecordedFiles(run.cwd ?? run.workspace, exchanges);
  const document = new Document(
    {
      name: `${run.error ? "does not fail" : "answers"} as on ${run.startedAt.slice(0, 10)}`,
      action: /:(.*)/.exec(run.skill)?.[1],
      input: JSON.parse(JSON.stringify(run.input), (_key, value) => moved.get(value) ?? value),
      allow: unlessEmpty([
        ...(run.grant?.permissions.filter((each) => !each.startsWith("fs-")) ?? []),
        ...(moved.size > 0 ? ["fs-read"] : []),
      ]),
      env: unlessEmpty(Object.fromEntries(variables.map((name) => [name, `<hidden:${name}>`]))),
      files: unlessEmpty(Object.fromEntries(Array.from(files, ([name, bytes]) => [name, contentOf(bytes)]))),
      cache: unlessEmpty(cacheOf(exchanges)),
      mocks: unlessEmpty(mocksOf(exchanges)),
      timezone: /(?:^|\/)UTC$/.test(timeZone) || timezoneProblem(timeZone) ? undefined : timeZone,
      readings: unlessEmpty(readings),
      expect: run.error || run.output === undefined ? {} : { output: run.output },
    },
    { aliasDuplicateObjects: false, merge: true },
  );
  visit(document, {
    Pair(_key, pair, parents) {
      if (isSeq(pair.value) && parents.at(-1) === document.get("readings", true)) pair.value.flow = true;
    },
  });
  const said =
    run.error &&
    `It failed with ${run.error.code}: ${run.error.message.replace(/\s+/g, " ").slice(0, 200)}\n This case expects success. Add the right \`output\` under \`expect\`, or the \`error\` if failing is right.`;
  const lacking =
    stored === undefined
      ? "It has no journal, so add the files and mocks that it needs."
      : exchanges.some(({ operation }) => operation === SESSION_CALL) &&
        "Its journal holds no HTTP requests, so add the mocks that it needs.";
  const unknown = variables.length > 0 && "Records hold no variable's value. Under `env`, give those that matter.";
  const hidden =
    lacksCredentials([run.input, run.output, exchanges]) &&
    `Records hold no credentials. Put a made-up value where \`${HIDDEN}\` matters.`;
  document.commentBefore = ` ${[`From run ${run.id} of ${run.skill}.`, said, lacking, unknown, hidden].filter(Boolean).join("\n ")}`;
  return document.toString({ lineWidth: 0 });
}
