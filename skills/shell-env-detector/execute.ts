import type { Context } from "skillcell";

declare const process: { platform: string };

interface Output {
  platform: string;
  shell: { name: string; path: string; version: string | null } | null;
  tools: Record<string, string | null>;
  warnings: string[];
}

const VERSION_ARGUMENT = new Map([
  ["go", "version"],
  ["java", "-version"],
]);
const SHELL_WITH_VERSION = /^(?:bash|fish|zsh)$/;
const TIMEOUT_MS = 10_000;

function codeOf(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}

/** What is in brackets is often the packager's number, as in `gcc (Debian 12.2.0-14) 12.2.0`. */
function versionIn(text: string): string | undefined {
  const dotted = /\d+(?:\.\d+)+/;
  return (
    /\bversion "(\d[\d.]*)/.exec(text)?.[1] ??
    (dotted.exec(
      text
        .replace(/\(.*?\)/g, "")
        .trim()
        .split("\n")[0] ?? "",
    ) ?? dotted.exec(text))?.[0]
  );
}

async function versionOf(name: string, context: Context, warnings: string[]): Promise<string | null> {
  try {
    const args = [VERSION_ARGUMENT.get(name) ?? "--version"];
    const { exitCode, stdout, stderr } = await context.exec(name, args, { timeoutMs: TIMEOUT_MS });
    const version = exitCode === 0 ? versionIn(stdout + stderr) : undefined;
    if (!version)
      warnings.push(`\`${name}\` gave no version: ${(stderr || stdout).trim().split("\n")[0]?.slice(0, 200)}`);
    return version ?? null;
  } catch (error) {
    const code = codeOf(error);
    if (code === "timeout" || code === "sandbox_unavailable")
      warnings.push(`\`${name}\` could not be asked (${code}).`);
    else if (code !== "requirement_missing") throw error;
    return null;
  }
}

async function shellOf(context: Context, warnings: string[]): Promise<Output["shell"]> {
  const path = context.env.SHELL || context.env.COMSPEC;
  if (!path) return null;
  const name = path.replace(/^.*[/\\]/, "").replace(/\.exe$/i, "");
  return { name, path, version: SHELL_WITH_VERSION.test(name) ? await versionOf(name, context, warnings) : null };
}

export async function execute(input: { tools: string[] }, context: Context): Promise<Output> {
  const warnings: string[] = [];
  const shell = await shellOf(context, warnings);
  const tools: [string, string | null][] = [];
  for (const name of new Set(input.tools)) tools.push([name, await versionOf(name, context, warnings)]);
  return { platform: process.platform, shell, tools: Object.fromEntries(tools), warnings };
}
