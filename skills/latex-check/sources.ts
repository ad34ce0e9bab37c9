import type { Context } from "skillcell";

export interface Source {
  path: string;
  /** With comments and verbatim text blanked out, so that each line keeps its number. */
  text: string;
}

/** The last choice takes an escaped character, so that `\%` starts no comment and `\\%` does. */
const UNREAD =
  /\\begin\{(verbatim\*?|Verbatim|lstlisting|minted|comment)\}[\s\S]*?\\end\{\1\}|\\(?:verb\*?|lstinline)([^a-zA-Z\s[{]).*?\2|\\(?:url|href)\{[^{}]*\}|%.*|(\\[\\%])/g;
const INCLUDE = /\\(?:input|include|subfile)\s*\{([^{}#\\]+)\}|\\input +([\w./-]+)/g;

function withoutUnread(text: string): string {
  const blanked = text
    .replace(/\r\n?/g, "\n")
    .replace(UNREAD, (whole, _name, _mark, escaped?: string) => escaped ?? whole.replace(/[^\n]/g, " "));
  return blanked.split("\\end{document}")[0] ?? "";
}

/** TeX looks for every file from the main file's folder. */
export function besidePaper(paperPath: string, name: string): string {
  if (name.startsWith("/")) return name;
  const parts: string[] = [];
  for (const part of (paperPath.replace(/[^/\\]*$/, "") + name).split("/")) {
    if (part === ".." && parts.at(-1) && parts.at(-1) !== "..") parts.pop();
    else if (part !== ".") parts.push(part);
  }
  return parts.join("/");
}

/** Old papers are often Latin-1. Their bad bytes become U+FFFD, which leaves the commands whole. */
export async function readText(path: string, context: Context): Promise<string> {
  return new TextDecoder().decode(await context.fs.readFile(path));
}

/** For a file that the paper names: one that is missing or not granted is a warning. */
export async function readNamed(path: string, context: Context, warnings: string[]): Promise<string> {
  try {
    return await readText(path, context);
  } catch (error) {
    const code = error instanceof Error && "code" in error ? error.code : undefined;
    if (code !== "not_found" && code !== "permission_denied") throw error;
    warnings.push(`\`${path}\` was not read: it ${code === "not_found" ? "does not exist" : "was not granted"}.`);
    return "";
  }
}

/** The paper, and each file that it includes at any depth, once. */
export async function readSources(paperPath: string, context: Context, warnings: string[]): Promise<Source[]> {
  const sources = [{ path: paperPath, text: withoutUnread(await readText(paperPath, context)) }];
  const seen = new Set([besidePaper(paperPath, paperPath.replace(/^.*[/\\]/, ""))]);
  for (const { text } of sources) {
    for (const [, braced, bare = ""] of text.matchAll(INCLUDE)) {
      const name = (braced ?? bare).trim();
      const path = besidePaper(paperPath, /\.[a-z][a-z_]*$/i.test(name) ? name : `${name}.tex`);
      if (seen.has(path)) continue;
      seen.add(path);
      sources.push({ path, text: withoutUnread(await readNamed(path, context, warnings)) });
    }
  }
  return sources;
}
