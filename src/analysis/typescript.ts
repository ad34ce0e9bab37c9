import { findOnPath } from "../disk/find-program.js";
import { inSkill, type ScriptFile } from "./model.js";

const TYPESCRIPT = /\.[cm]?tsx?$/i;
const RUNTIME = /\b(bun|tsx|deno)(?:_X)?\b/i;

type Runtime = "bun" | "tsx" | "deno";

/** Runtimes to look for on the `PATH` if the skill names none. The fallback is Deno, which comes with Skillcell. */
const INSTALLED: Runtime[] = ["tsx", "bun"];

function namedIn(text: string | undefined): Runtime | undefined {
  return RUNTIME.exec(text?.replace(/\.tsx\b/g, "") ?? "")?.[1]?.toLowerCase() as Runtime | undefined;
}

/** The script's first line decides, then the globals that it uses, then what the instructions run it with. */
function runtimeOf({ path, text, shebang }: ScriptFile, instructions: string): Runtime | undefined {
  const declared = namedIn(shebang?.join(" "));
  if (declared || !TYPESCRIPT.test(path)) return declared;
  if (/\bDeno\.\w|["'](?:jsr|npm):/.test(text)) return "deno";
  if (/\bBun\.\w|from ["']bun[:"']/.test(text)) return "bun";
  const mentions = instructions.split("\n").filter((line) => line.includes(path));
  return namedIn(mentions.join("\n")) ?? namedIn(instructions) ?? INSTALLED.find((name) => findOnPath(name)) ?? "deno";
}

/** The command that starts a script with Bun, tsx or Deno. Returns `undefined` for a plain Node script. */
export function startWithRuntime(source: ScriptFile, instructions: string): string[] | undefined {
  const runtime = runtimeOf(source, instructions);
  const script = inSkill(source.path);
  // Deno gets `--allow-all` because the jail confines the script, and nobody could answer Deno's prompts. Deno accepts
  // no `--` before its script, so the `--` that lets arguments start with `-` goes to `env`.
  if (runtime === "deno") return ["env", "--", "deno", "run", "--allow-all", "--unstable-sloppy-imports", script];
  return runtime && [runtime, "--", script];
}
