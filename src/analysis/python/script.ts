import { posix } from "node:path";
import { inSkill, type ScriptAnalysis, type ScriptFile, type ScriptUsage, UnreadableParser } from "../model.js";
import { readArgparse } from "./argparse.js";
import { readClick } from "./click.js";
import { type CommandNode, chainsOf } from "./command-tree.js";
import type { ForeignImport } from "./imports.js";
import { readNeeds } from "./needs.js";
import { MAIN_TEST } from "./statements.js";
import { childrenOf, codeOf, docOf, firstSyntaxError, treeOf } from "./syntax.js";
import { Tracer } from "./tracer.js";
import { readTyper } from "./typer.js";

const SETUP_CALL =
  /^(?:[rbu]?["']|\.\.\.$|\w+\.(?:update|append|extend|add|setdefault|register\w*)\(|logging\.|warnings\.|sys\.path\.|load_dotenv\()/;
const STDIN =
  /^[^#]*(?:\bsys\.stdin\b|\bimport .*\bstdin\b|\bopen\(0\b|\/dev\/stdin|\b(?:FileType|click\.File)\((?:\)|["']r))/;

/** Some libraries have a `__main__` test only to refuse being run. */
function isMainBlock(code: string): boolean {
  const refuses = /__["']?\s*\)?:\s*(?:#.*\s*)*(?:raise (?!SystemExit)|pass\s*$)/.test(code);
  return MAIN_TEST.test(code.split("\n")[0]?.slice(2) ?? "") && !refuses;
}

function usagesOf({ calls }: Tracer, root: CommandNode): ScriptUsage[] {
  const chains = chainsOf(root);
  const handlers = new Set(chains.flat().map(({ handler }) => handler));
  return chains.map((levels) => {
    const own = new Set(levels.map(({ handler }) => handler));
    const reached = calls.filter(({ root }) => !root || own.has(root) || !handlers.has(root));
    return { levels, description: levels.at(-1)?.help, ...readNeeds(reached) };
  });
}

function readUsages(tracer: Tracer): { usages: ScriptUsage[]; parses: boolean } {
  const { calls, definitions } = tracer;
  try {
    const problem = firstSyntaxError(tracer.entry);
    if (problem) throw new UnreadableParser(`${problem} has syntax that could not be read`);
    const root = readTyper(calls, definitions) ?? readClick(calls, definitions) ?? readArgparse(calls);
    return { usages: root ? usagesOf(tracer, root) : [readNeeds(calls)], parses: root !== undefined };
  } catch (error) {
    if (!(error instanceof UnreadableParser)) throw error;
    const needs = readNeeds(calls);
    needs.notes.push(`It takes a list of \`args\`, since ${error.message}.`);
    return { usages: [needs], parses: true };
  }
}

/**
 * Notes on the packages that a script imports. An import's name is never turned into a dependency,
 * because the PyPI project of that name may be a stranger's.
 * `declared` names the file or block that lists the script's packages already. The runner installs those.
 */
function importNotes(imports: ForeignImport[], declared: string | undefined): string[] {
  if (imports.length === 0) return [];
  if (declared) return [`Its packages come from ${declared}.`];
  const needed = new Set(imports.filter(({ isOptional }) => !isOptional).map(({ module }) => module.split(".")[0]));
  if (needed.size === 0) return [];
  const names = Array.from(needed, (name) => `\`${name}\``).join(", ");
  return [
    `It imports ${names}, which the skill does not declare. Install what is missing, or list it under \`dependencies\`.`,
  ];
}

/** Starts a script as `python3 -m` would from the package's folder, but without changing the current folder. */
function startAsModule(path: string, root: string, takesAnyWord: boolean): string[] {
  const module = posix.relative(root, path).replace(/\.py$/, "").replaceAll("/", ".");
  const setPath = `sys.path[0] = sys.argv.pop(1)${takesAnyWord ? "; del sys.argv[1]" : ""}`;
  const code = `import runpy, sys; ${setPath}; runpy.run_module(${JSON.stringify(module)}, None, "__main__", True)`;
  return ["python3", "-c", code, inSkill(root), ...(takesAnyWord ? ["--"] : [])];
}

export function readPython(source: ScriptFile, siblings: ScriptFile[], hasRequirements: boolean): ScriptAnalysis {
  const tracer = new Tracer(source, siblings);
  const { foreign, loaded, packageRoot } = tracer.imports;
  const top = childrenOf(treeOf(source));
  const { usages, parses } = readUsages(tracer);
  const hasMetadata = /^# \/\/\/ script$/m.test(source.text);
  const declared = hasMetadata ? "its inline metadata" : hasRequirements ? "`requirements.txt`" : undefined;
  const notes = importNotes(foreign, declared);
  const doc = docOf(treeOf(source), source);
  // A loop over `sys.stdin`, or a default of it, is no call, so the tracer does not list it.
  const stdinAt = source.text.split("\n").findIndex((line) => STDIN.test(line));
  const stdinEvidence = stdinAt < 0 ? undefined : `${source.path}:${stdinAt + 1} reads standard input`;
  const works = top.some(
    (node) =>
      /^(?:Expression|Print|For|While|With|Raise)Statement$|^StatementGroup$/.test(node.name) &&
      !SETUP_CALL.test(codeOf(node, source)),
  );
  const prints = tracer.calls.some(({ root, callee }) => !root && callee.kind === "name" && callee.name === "print");
  return {
    isProgram: top.some((node) => node.name === "IfStatement" && isMainBlock(codeOf(node, source))),
    hasTopLevelCode:
      works ||
      prints ||
      (parses &&
        tracer.calls.some(({ root, callee }) => !root && callee.kind === "member" && callee.name === "parse_args")),
    loads: [...loaded.keys()],
    start: (takesAnyWord) =>
      packageRoot === undefined || !source.path.endsWith(".py")
        ? ["python3", ...(takesAnyWord ? ["--"] : []), inSkill(source.path)]
        : startAsModule(source.path, packageRoot, takesAnyWord),
    usages: usages.map((usage) => ({
      ...usage,
      description: usage.description ?? doc,
      stdinEvidence: usage.stdinEvidence ?? stdinEvidence,
      notes: [...usage.notes, ...notes],
    })),
  };
}
