import { actionOf } from "../../catalog/catalog.js";
import type { JsonSchema } from "../../contract/contract.js";
import { isRecord } from "../../contract/json.js";
import type { Result } from "../../contract/result.js";
import { fieldsOf } from "../../contract/schema-fields.js";
import type { StepState } from "../../contract/workflow.js";
import { runSkill } from "../../runtime/index.js";
import { type Invocation, type Report, typedReference } from "../command.js";
import { StatusLine } from "../status-line.js";
import { printJson, say, sayFailure } from "../terminal.js";
import { FieldParser } from "./fields.js";
import { GAP, type RunFlags, usageError } from "./flags.js";
import { InputReader } from "./input-reader.js";
import { effectsInWords, listenersFor } from "./listeners.js";

const namesOf = (schema: JsonSchema = true): string[] => fieldsOf(schema).map(({ name }) => name);

/** A skill that names its fields is not given those that only the others name. */
function shareOf(input: unknown, own: string[], all: string[]): unknown {
  if (!isRecord(input) || own.length === 0) return input;
  return Object.fromEntries(Object.entries(input).filter(([name]) => own.includes(name) || !all.includes(name)));
}

/** Merges the skills' input schemas, so that one parser reads the flags of all. */
function unionOf(schemas: (JsonSchema | undefined)[]): JsonSchema | undefined {
  const objects = schemas.filter(isRecord);
  const merged = (key: string) => Object.assign({}, ...objects.map((schema) => schema[key]));
  return objects.length > 0
    ? { anyOf: objects, $defs: merged("$defs"), definitions: merged("definitions") }
    : undefined;
}

function reportOf(results: [string, Result][]): Report {
  const failures = results.flatMap(([name, result]) => (result.ok ? [] : [{ ...result.error, name }]));
  const remarks = () => {
    printJson(Object.fromEntries(results.flatMap(([name, result]) => (result.ok ? [[name, result.output]] : []))));
    if (results.some(([, { effects }]) => effects))
      say(effectsInWords(results.flatMap(([, { effects = [] }]) => effects)));
    for (const failure of failures) sayFailure({ ...failure, message: `\`${failure.name}\`: ${failure.message}` });
  };
  return { data: { ok: failures.length === 0, results: Object.fromEntries(results) }, remarks, failure: failures[0] };
}

/** Each skill gets its own run, so one that fails does not stop the others. */
export async function runParallel(invocation: Invocation<RunFlags>, first: string): Promise<Report> {
  const { host, setup, args, flags, signal } = invocation;
  const firstField = args.findIndex((word) => word.startsWith("-") && word !== GAP);
  const fields = firstField < 0 ? [] : args.slice(firstField);
  const names = [first, ...args.slice(0, args.length - fields.length)].filter((word) => word !== GAP);
  const repeated = names.find((name, at) => names.indexOf(name) < at);
  if (repeated !== undefined) throw usageError(`\`${repeated}\` is named twice.`);
  const references = names.map((name) => typedReference(name, host));
  const schemas: (JsonSchema | undefined)[] = [];
  for (const reference of references) schemas.push(actionOf(await setup.catalog.resolve(reference)).input);
  const parser = new FieldParser(unionOf(schemas), first);
  parser.parse(fields, flags);
  if (flags.watch || flags.inspect || flags.schema || flags.help || flags.raw)
    throw usageError(
      "`--parallel` does not go with `--watch`, `--inspect`, `--raw`, `--schema` or `--help`.",
      "Name one skill for those.",
    );
  const reader = new InputReader(host, signal);
  const base = flags.input === undefined ? undefined : await reader.json(flags.input);
  const { input, typedPaths } = await parser.read(base, reader);

  const status = new StatusLine("parallel");
  const states = names.map((name): StepState => ({ name, skill: name, status: "running", attempts: 1 }));
  status.showSteps(states);
  const { yes, allow, deny, dryRun, unsandboxed, record, park, model } = flags;
  const shared = { yes, allow, deny, dryRun, unsandboxed, record, park, model, signal, typedPaths };
  const options = { ...shared, ...listenersFor(invocation, status), onSteps: undefined };
  const running = states.map(async (state, at): Promise<[string, Result]> => {
    const share = shareOf(input, namesOf(schemas[at]), schemas.flatMap(namesOf));
    const result = await runSkill(host, references[at] as string, share, options);
    Object.assign(state, { status: result.ok ? "done" : "failed", durationMs: result.run.durationMs });
    return [state.name, result];
  });
  return reportOf(await Promise.all(running).finally(() => status.stop()));
}
