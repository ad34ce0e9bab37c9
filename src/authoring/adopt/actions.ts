import { posix } from "node:path";
import {
  firstParagraph,
  type Guess,
  type Level,
  type Parameter,
  type ScriptAnalysis,
  type ScriptFile,
  type ScriptUsage,
} from "../../analysis/model.js";
import { type CommandItem, EXEC_ACTION } from "../../contract/contract.js";
import { looseName } from "../../contract/reference.js";
import { argumentsOf } from "./arguments.js";
import { distinctLevels, type InputSchema, inputOf } from "./fields.js";

export interface ProposedAction {
  name: string;
  script: string;
  description: string;
  command: CommandItem[];
  input: InputSchema;
  /** The template for the script's standard input. */
  stdin?: Guess;
  protocol: Guess;
  permissions: Guess[];
  notes: string[];
}

export interface Script {
  source: ScriptFile;
  analysis: ScriptAnalysis;
}

const ARGS: InputSchema = {
  type: "object",
  properties: { args: { type: "array", items: { type: "string" }, description: "The script's arguments." } },
  additionalProperties: false,
};
const PATH_NAME = /(?:^|[_-])(?:file(?:name)?|path|dir(?:ectory)?|folder|input|pdf|docx|xlsx|pptx|image)s?$|^infile$/;
const RUN_FLAG = /^(?:input|json|yes|help|schema|allow|deny|workspace|config|unsandboxed|nats|temporal)$/;

function stemOf(path: string): string {
  const { dir, name } = posix.parse(path);
  return name === "__main__" && dir ? posix.basename(dir) : name;
}

/** Names an action after its script's stem. If two scripts share a stem, the extension or else the folder is added. */
function baseName(path: string, paths: string[]): string {
  const rivals = paths.filter((other) => other !== path && looseName(stemOf(other)) === looseName(stemOf(path)));
  const { dir, ext } = posix.parse(path);
  if (rivals.length === 0) return stemOf(path);
  if (rivals.every((other) => posix.extname(other) !== ext)) return stemOf(path) + ext.replace(".", "-");
  return [posix.basename(dir), stemOf(path)].filter(Boolean).join("-");
}

function claim(wanted: string, taken: Set<string>): string {
  const base =
    wanted
      .normalize("NFC")
      .replace(/[^\p{L}\p{N}_.-]+/gu, "-")
      .replace(/^[.-]+/, "")
      .slice(0, 200) || "script";
  let name = base;
  for (let number = 2; taken.has(looseName(name)); number++) name = `${base}-${number}`;
  taken.add(looseName(name));
  return name;
}

function fieldNeeds({ name, value, switches, writes }: Parameter): Guess[] {
  const isPath =
    value.format === "path" || (!switches && value.type === "string" && !value.enum && PATH_NAME.test(name));
  return isPath ? [{ value: writes ? "fs-write" : "fs-read", evidence: `the field \`${name}\` names a file` }] : [];
}

/** Keeps the first evidence for each permission. `network` makes a public origin redundant, but not a local one. */
function leastPermissions(found: Guess[], levels: Level[]): Guess[] {
  const all = [...found, ...levels.flatMap(({ parameters }) => parameters).flatMap(fieldNeeds)];
  const isWide = all.some(({ value }) => value === "network");
  return all
    .filter(({ value }, at) => all.findIndex((other) => other.value === value) === at)
    .filter(({ value }) => !isWide || !/^network:https?:\/\/(?!localhost\b|\d)/.test(value))
    .sort((a, b) => (a.value < b.value ? -1 : 1));
}

/** Adds a field for standard input. A script that parses JSON from there receives the whole input instead. */
function addStdinField(input: InputSchema, { stdinEvidence, readsJson }: ScriptUsage): Guess | undefined {
  if (stdinEvidence === undefined || readsJson) return undefined;
  let field = "stdin";
  while (Object.hasOwn(input.properties ?? {}, field)) field += "_text";
  input.properties = {
    ...input.properties,
    [field]: { type: "string", description: "Text for the script's standard input." },
  };
  return { value: `{{ input.${field} }}`, evidence: stdinEvidence };
}

function propose(name: string, { source, analysis }: Script, usage: ScriptUsage): ProposedAction {
  const levels = distinctLevels(usage.levels ?? []);
  const input = usage.levels ? inputOf(levels) : { ...ARGS };
  if (usage.readsJson) delete input.additionalProperties;
  const stdin = addStdinField(input, usage);
  const shadowed = Object.keys(input.properties ?? {}).filter((field) => RUN_FLAG.test(field));
  return {
    name,
    script: source.path,
    description:
      firstParagraph(usage.description) ??
      `Run ${[source.path, ...levels.flatMap(({ word }) => word ?? [])].join(" ")}.`,
    command: usage.levels
      ? [...analysis.start(false), ...argumentsOf(levels)]
      : [...analysis.start(true), "{{ input.args }}"],
    input,
    stdin,
    protocol: usage.jsonEvidence
      ? { value: "json", evidence: usage.jsonEvidence }
      : { value: "text", evidence: "nothing shows that it always prints one JSON value" },
    permissions: leastPermissions(usage.permissions, levels),
    notes: [
      ...usage.notes,
      ...(usage.readsJson
        ? ["It reads its input as JSON from standard input. List those fields under `properties`."]
        : []),
      ...shadowed.map((field) => `\`--${field}\` is a flag of \`skillcell run\` too. Give this field after \`--\`.`),
    ],
  };
}

/** One action for each script, or for each of its subcommands. */
export function proposeActions(scripts: Script[]): ProposedAction[] {
  const paths = scripts.map(({ source }) => source.path);
  // `<skill>:exec` names `skillcell exec`.
  const taken = new Set([EXEC_ACTION]);
  return scripts.flatMap((script) =>
    script.analysis.usages.map((usage) => {
      const words = (usage.levels ?? []).flatMap(({ word }) => word ?? []);
      return propose(claim([baseName(script.source.path, paths), ...words].join("-"), taken), script, usage);
    }),
  );
}
