import { problemError } from "../contract/problem.js";

const REQUIREMENT =
  /^[a-z0-9][\w.-]*\s*(?:\[[\w.,\s-]*\])?\s*\(?(?:[<>=!~]=?=?\s*[\w.*+!]+\s*,?\s*)*\)?\s*(?:;[\w\s.<>=!~'"()-]+)?(?:\s+--hash[= ]\w+:[0-9a-f]+)*$/i;
const ARCHIVE = /^[^\s<>=;]+\.(?:whl|zip|tar|t[gbxl]z|gz|bz2|xz|lz|lzma)\b/i;

function checked(requirement: string, path: string, line: number): string {
  if (requirement.length < 20_000 && REQUIREMENT.test(requirement.replace(/\s+/g, " ")) && !ARCHIVE.test(requirement))
    return requirement.replace(/\s+/g, " ");
  const message = `\`${requirement.slice(0, 200)}\` is not a registry package and a version range.`;
  throw problemError("invalid_manifest", [
    { path, line, message, hint: "URLs, paths and pip's options are not taken from a skill." },
  ]);
}

export function fromManifest(dependencies: Record<string, string>, path: string): string[] {
  const specifier = (range: string) => (range === "*" ? "" : /^\d/.test(range) ? `==${range}` : range);
  return Object.entries(dependencies).map(([name, range]) => checked(name + specifier(range), path, 1));
}

export function fromRequirementsFile(text: string, path: string): string[] {
  const found: string[] = [];
  let pending = "";
  for (const [at, line] of text.split(/\r\n?|\n/).entries()) {
    const joined = `${pending} ${line.replace(/(?:^|\s)#.*/, "")}`.trim();
    pending = joined.endsWith("\\") ? joined.slice(0, -1) : "";
    if (joined !== "" && pending === "") found.push(checked(joined, path, at + 1));
  }
  return found;
}

/** Inline script metadata: a TOML block in comments, between `# /// script` and `# ///`. */
export async function fromScript(source: string, path: string): Promise<string[]> {
  const lines = source.split(/\r\n?|\n/).map((line) => line.trimEnd());
  const open = lines.indexOf("# /// script");
  const close = open < 0 ? -1 : lines.indexOf("# ///", open);
  if (close < 0) return [];
  const { parse } = await import("smol-toml");
  let dependencies: unknown;
  try {
    ({ dependencies = [] } = parse(
      lines
        .slice(open + 1, close)
        .map((line) => line.replace(/^# ?/, ""))
        .join("\n"),
    ));
  } catch (error) {
    throw problemError("invalid_manifest", [
      {
        path,
        line: open + 1,
        message: `The script's metadata is not TOML: ${(error as Error).message.split("\n")[0]}`,
      },
    ]);
  }
  return [dependencies].flat().map((each) => checked(String(each), path, open + 1));
}
