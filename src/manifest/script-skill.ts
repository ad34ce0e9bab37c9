import { closeSync, readSync } from "node:fs";
import { extname, join } from "node:path";
import { type Action, EXEC_ACTION, entryPoints, type Skill } from "../contract/contract.js";
import { systemCode } from "../contract/errors.js";
import { distinctPermissions, type Permission } from "../contract/permission.js";
import { openRegular } from "../disk/files.js";
import { blankAction } from "./blank-action.js";

/* A script skill is a `SKILL.md` that ships code and has no manifest of its own. Its code runs through `exec`. */

const CODE =
  /\.(?:py|pyw|sh|bash|zsh|fish|[cm]?[jt]s|[jt]sx|rb|pl|php|lua|r|jl|go|rs|java|jar|swift|ps1|bat|cmd|awk|jq|tcl|exs|wasm|exe)$/i;
/** The first bytes of a script with a `#!` line, and of a Linux or macOS program. */
const PROGRAM = /^(?:2321|7f454c46|c[ef]faedfe|cafebabe)/;

/** The default grant of a script skill. */
export const SCRIPT_PERMISSIONS: Permission[] = [{ kind: "fs-write" }];

const INPUT = {
  type: "object",
  properties: {
    command: {
      type: "string",
      minLength: 1,
      description: "One line for the shell, as the skill's instructions give it.",
    },
    argv: {
      type: "array",
      items: { type: "string" },
      minItems: 1,
      description: "In place of `command`: a program and its arguments.",
    },
    stdin: { type: "string", description: "Text for standard input." },
  },
  additionalProperties: false,
};

/** `start` returns at least the file's first four bytes. It is called only for a name with no extension. */
export function isCode(name: string, start: () => Buffer): boolean {
  return CODE.test(name) || (extname(name) === "" && PROGRAM.test(start().toString("hex", 0, 4)));
}

function startOf(path: string): Buffer {
  const start = Buffer.alloc(4);
  try {
    const { fd } = openRegular(path);
    try {
      readSync(fd, start);
    } finally {
      closeSync(fd);
    }
  } catch (error) {
    // A link that leads nowhere is no code.
    if (systemCode(error) === undefined) throw error;
  }
  return start;
}

export function hasOwnManifest({ contract, sources }: Pick<Skill, "contract" | "sources">): boolean {
  return (
    contract.instructionsFile === undefined || Object.keys(sources).some((name) => name !== contract.instructionsFile)
  );
}

/** The code among a script skill's files, by their relative paths. Any other skill has none. */
export function scriptsOf(skill: Pick<Skill, "contract" | "sources" | "path">, files: Iterable<string>): string[] {
  if (hasOwnManifest(skill)) return [];
  return [...files].filter((name) => isCode(name, () => startOf(join(skill.path, name)))).sort();
}

/** What `exec` runs a command under: the default grant for a script skill, and otherwise all that the manifest asks for. */
export function execActionOf(skill: Skill, scripts: string[]): Action {
  const { contract, path } = skill;
  const description =
    `Runs a shell command in a jail, for the skill ${contract.name}. Its files are in ${path}, which is also $SKILL_DIR. ` +
    `Call ${contract.name} first to get its instructions, and run here each command that they give. ` +
    "Commands start in the project's folder.";
  const blank = { ...blankAction(description, { kind: "exec" }), name: EXEC_ACTION, input: INPUT };
  if (!hasOwnManifest(skill)) return { ...blank, permissions: scripts.length > 0 ? SCRIPT_PERMISSIONS : [] };
  const actions = entryPoints(contract);
  const merged = <Value extends object>(pick: (action: Action) => Value): Value =>
    Object.assign({}, ...actions.toReversed().map(pick));
  return {
    ...blank,
    permissions: distinctPermissions(actions.flatMap(({ permissions }) => permissions)),
    limits: merged(({ limits }) => limits),
    environment: merged(({ environment }) => environment),
    dependencies: merged(({ dependencies }) => dependencies),
    confirm: actions.some(({ confirm }) => confirm),
    isolation: actions.some(({ isolation }) => isolation === "gvisor") ? "gvisor" : undefined,
    writes: actions.some(({ writes }) => writes === "direct") ? "direct" : undefined,
  };
}
