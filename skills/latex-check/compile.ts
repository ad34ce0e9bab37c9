import type { Context } from "skillcell";
import { explain } from "./explanations.js";
import { besidePaper } from "./sources.js";

interface TexError {
  file?: string;
  line?: number;
  message: string;
}

export interface Compilation {
  status: "passed" | "failed" | "skipped";
  reason?: string;
  errors: (TexError & { explanation: string })[];
}

const BUILD = "/tmp/build";
/** `-norc`, because a `latexmkrc` beside the paper is a program. The jail's `/tmp` ends with the call. */
const FLAGS = ["-norc", "-cd", "-no-shell-escape", "-interaction=nonstopmode", "-file-line-error", `-outdir=${BUILD}`];
const TEX_ERROR = /^(?:(?<file>[^:\n]+\.\w+):(?<line>\d+):|!) (?<message>.+)(?:\n.*?(?<command>\\[a-zA-Z@]+) *$)?/gm;
const BIBTEX_ERROR = /^(?<message>.*)\n?---line (?<line>\d+) of file (?<file>.+\.bib)$/gm;
const AFTERMATH = /Emergency stop|==> Fatal error/;
const MAX_ERRORS = 20;

function engineFor(text: string): string {
  if (/\\directlua|\\usepackage.*\{[^}]*\blua\w+/.test(text)) return "-lualatex";
  return /\\usepackage.*\{[^}]*\b(?:fontspec|unicode-math|polyglossia|xeCJK)\b/.test(text) ? "-xelatex" : "-pdf";
}

/** `\include{a/b}` writes `a/b.aux`. With `-file-line-error`, latexmk does not see that it must make that folder. */
function folderFlags(text: string): string[] {
  const folders = new Set(Array.from(text.matchAll(/\\include\s*\{([^{}\\']+)\/[^{}/]*\}/g), ([, folder]) => folder));
  return [...folders].flatMap((folder) => ["-e", `require File::Path; File::Path::make_path('${BUILD}/${folder}');`]);
}

function errorsIn(log: string, paperPath: string): TexError[] {
  const found = new Map<string, TexError>();
  for (const { groups = {} } of [...log.matchAll(TEX_ERROR), ...log.matchAll(BIBTEX_ERROR)]) {
    const { file, line, message = "", command } = groups;
    const named = command && message.startsWith("Undefined control") ? `${message} ${command}` : message;
    const error = { ...(file && { file: besidePaper(paperPath, file), line: Number(line) }), message: named.trim() };
    found.set(JSON.stringify(error), error);
  }
  const errors = [...found.values()];
  const causes = errors.filter(({ message }) => !AFTERMATH.test(message));
  return causes.length > 0 ? causes.slice(0, MAX_ERRORS) : errors.slice(0, 1);
}

export function skipped(reason: string): Compilation {
  return { status: "skipped", reason, errors: [] };
}

export async function compile(paperPath: string, text: string, context: Context): Promise<Compilation> {
  const file = paperPath.startsWith("/") ? paperPath : `./${paperPath}`;
  try {
    const { exitCode, stdout, stderr } = await context.exec("latexmk", [
      engineFor(text),
      ...FLAGS,
      ...folderFlags(text),
      file,
    ]);
    if (exitCode === 0) return { status: "passed", errors: [] };
    const errors = errorsIn(stdout, paperPath).map((error) => ({ ...error, explanation: explain(error.message) }));
    const own = {
      message: stderr.trim().slice(-1000),
      explanation: "`latexmk` failed, and TeX named no error. A program that it needs may be missing.",
    };
    return { status: "failed", errors: errors.length > 0 ? errors : [own] };
  } catch (error) {
    const code = error instanceof Error && "code" in error ? error.code : undefined;
    if (code === "requirement_missing") return skipped("`latexmk` is not installed.");
    if (code === "sandbox_unavailable") return skipped("No jail works here, and `latexmk` needs one.");
    throw error;
  }
}
