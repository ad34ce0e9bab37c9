import { posix } from "node:path";
import { isRecord } from "../../contract/json.js";
import { type Problem, problemError } from "../../contract/problem.js";

/*
 * Reads Python's three ways to declare packages. Only names and version ranges are accepted, never a URL or an index.
 */

const REQUIREMENT =
  /^[a-z0-9][\w.-]*\s*(?:\[[\w.,\s-]*\])?\s*\(?(?:[<>=!~]=?=?\s*[\w.*+!]+\s*,?\s*)*\)?\s*(?:;[\w\s.<>=!~'"()-]+)?(?:\s+--hash[= ]\w+:[0-9a-f]+)*$/i;
const ARCHIVE = /^[^\s<>=;]+\.(?:whl|zip|tar|t[gbxl]z|gz|bz2|xz|lz|lzma)\b/i;
const RANGE = /^(?:[<>=!~]=?=? ?\d[\w.*+]* ?(?:, ?|$))+$/;
const INCLUDE = /^(?:-r\s*|--requirement[=\s]\s*)(\S+)$/;
const OTHER_INDEX = /^(?:-i|-f|--index-url|--extra-index-url|--find-links|--no-index)/;
const PYPI = /^(?:-i|--index-url)[=\s]\s*https:\/\/pypi\.org\/simple\/?$/;
const HINT = "URLs, paths and pip's options are not taken from a skill.";

/** What one file declares. `problems` are the parts that cannot be used, with paths relative to the skill. */
export interface PythonDeclaration {
  requirements: string[];
  /** The range of `requires-python`. */
  python?: string;
  problems: Problem[];
}

/** A requirement's project name, normalized as in https://peps.python.org/pep-0503/. */
export function projectName(requirement: string): string {
  return (/^[\w.-]*/.exec(requirement)?.[0] ?? "").toLowerCase().replace(/[-_.]+/g, "-");
}

function take(into: PythonDeclaration, written: string, path: string, line?: number): void {
  const requirement = written.trim().replace(/\s+/g, " ");
  if (requirement.length < 20_000 && REQUIREMENT.test(requirement) && !ARCHIVE.test(requirement)) {
    into.requirements.push(requirement);
    return;
  }
  const message = `\`${requirement.slice(0, 200)}\` is not a registry package and a version range.`;
  into.problems.push({ path, line, message, hint: HINT });
}

export function unusable(path: string, message: string, line?: number): PythonDeclaration {
  return { requirements: [], problems: [{ path, line, message }] };
}

/**
 * A file that names its own index installs nothing, because the same names in the user's index may be anyone's
 * packages.
 */
function fromOtherIndex(path: string, line?: number): PythonDeclaration {
  const message = "It chooses its own package index, so none of its packages is installed.";
  return { requirements: [], problems: [{ path, line, message, hint: HINT }] };
}

export function fromManifest(dependencies: Record<string, string>, path: string): string[] {
  const specifier = (range: string) => (range === "*" ? "" : /^\d/.test(range) ? `==${range}` : range);
  const found: PythonDeclaration = { requirements: [], problems: [] };
  for (const [name, range] of Object.entries(dependencies)) take(found, name + specifier(range), path, 1);
  if (found.problems.length > 0) throw problemError("invalid_manifest", found.problems);
  return found.requirements;
}

/** Follows `-r` to other files of the skill. `read` returns `undefined` for a path that is not one of them. */
export function fromRequirementsFile(first: string, read: (path: string) => string | undefined): PythonDeclaration {
  const found: PythonDeclaration = { requirements: [], problems: [] };
  const paths = new Set([first]);
  for (const path of paths) {
    let pending = "";
    for (const [at, line] of [...(read(path) ?? "").split(/\r\n?|\n/), ""].entries()) {
      const joined = `${pending} ${line.replace(/(?:^|\s)#.*/, "")}`.trim();
      pending = joined.endsWith("\\") ? joined.slice(0, -1) : "";
      if (joined === "" || pending !== "" || PYPI.test(joined)) continue;
      if (OTHER_INDEX.test(joined)) return fromOtherIndex(path, at + 1);
      const included = INCLUDE.exec(joined)?.[1];
      const target = included && posix.join(posix.dirname(path), included);
      if (target && read(target) !== undefined) paths.add(target);
      else take(found, joined, path, at + 1);
    }
  }
  return found;
}

function tableAt(table: unknown, ...keys: string[]): Record<string, unknown> {
  const found = keys.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), table);
  return isRecord(found) ? found : {};
}

/** `project` holds `dependencies` and `requires-python`. `uv` is the `[tool.uv]` table, which can redirect a name. */
function fromTables(
  project: Record<string, unknown>,
  uv: Record<string, unknown>,
  path: string,
  line?: number,
): PythonDeclaration {
  const hasIndex = [uv.index ?? []].flat().some((index) => tableAt(index).explicit !== true);
  if (hasIndex || uv["index-url"] || uv["extra-index-url"] || uv["find-links"]) return fromOtherIndex(path, line);
  const found: PythonDeclaration = { requirements: [], problems: [] };
  const redirected = Object.keys(tableAt(uv, "sources")).map(projectName);
  for (const each of [project.dependencies ?? []].flat()) {
    const written = typeof each === "string" ? each : JSON.stringify(each);
    const name = projectName(written.trim());
    if (!redirected.includes(name)) take(found, written, path, line);
    else found.problems.push({ path, line, message: `\`${name}\` comes from outside the registry.`, hint: HINT });
  }
  const range = project["requires-python"];
  if (typeof range === "string" && range.length < 200 && RANGE.test(range.trim())) found.python = range.trim();
  else if (range) found.problems.push({ path, line, message: "`requires-python` is not a range such as `>=3.11`." });
  return found;
}

async function parseToml(text: string): Promise<Record<string, unknown> | string> {
  const { parse } = await import("smol-toml");
  try {
    return parse(text);
  } catch (error) {
    return (error as Error).message.split("\n")[0] ?? "";
  }
}

/** Reads inline script metadata (https://peps.python.org/pep-0723/). Returns `undefined` if the script has none. */
export async function fromScript(source: string, path: string): Promise<PythonDeclaration | undefined> {
  if (!source.includes("# /// script")) return undefined;
  const lines = source.split(/\r\n?|\n/).map((line) => line.trimEnd());
  const open = lines.indexOf("# /// script");
  const close = open < 0 ? -1 : lines.indexOf("# ///", open);
  if (close < 0) return undefined;
  const block = lines.slice(open + 1, close).map((line) => line.replace(/^# ?/, ""));
  const table = await parseToml(block.join("\n"));
  if (typeof table === "string") return unusable(path, `The script's metadata is not TOML: ${table}`, open + 1);
  return fromTables(table, tableAt(table, "tool", "uv"), path, open + 1);
}

/** A `pyproject.toml`'s own package. It is never built: its code is imported from the skill's folder. */
export interface OwnPackage {
  /** Each command of `[project.scripts]`, with its `module:function`. */
  commands: [name: string, target: string][];
}

export async function fromPyproject(text: string, path: string): Promise<PythonDeclaration & { own?: OwnPackage }> {
  const table = await parseToml(text);
  if (typeof table === "string") return unusable(path, `It is not TOML: ${table}`);
  if (!table.project && tableAt(table, "tool", "poetry").dependencies)
    return unusable(path, "Packages are read from `[project]`, and not from `[tool.poetry]`.");
  const commands = Object.entries(tableAt(table, "project", "scripts")).flatMap(([name, target]): [string, string][] =>
    /^\w[\w.-]*$/.test(name) && /^[\w.]+:[\w.]+$/.test(String(target)) ? [[name, String(target)]] : [],
  );
  const own = table["build-system"] || commands.length > 0 ? { commands } : undefined;
  return { ...fromTables(tableAt(table, "project"), tableAt(table, "tool", "uv"), path), own };
}
