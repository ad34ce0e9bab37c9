import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { MB } from "../contract/units.js";
import { readBounded, reasonOf } from "../disk/files.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import type { Language, ScriptFile } from "./model.js";

export interface Skipped {
  path: string;
  reason: string;
}

export const MAX_SCRIPT_BYTES = 2 * MB;
const LANGUAGES: [language: Language, extension: RegExp, program: RegExp][] = [
  ["python", /\.py$/i, /^(?:python[\d.]*|uv)$/],
  ["shell", /\.(?:ba|z)?sh$/i, /^(?:ba|da|z|k)?sh$/],
  ["node", /(?<!\.d)\.[cm]?[jt]s$|\.tsx$/i, /^(?:node(?:js)?|bunx?|npx|tsx|deno)$/],
  ["perl", /\.p[lm]$/i, /^perl$/],
  ["ruby", /\.rb$/i, /^ruby$/],
];
const OTHER_SCRIPT = /\.(?:ps1|bat|cmd|php|lua|r)$/i;

/** Whether a folder of this name holds installed packages, which are not the skill's own code. */
export function isForeign(name: string): boolean {
  return /^(?:node_modules|__pycache__|site-packages|venv)$/.test(name);
}

function* filesUnder(folder: string, prefix = ""): Generator<string> {
  const items = readdirSync(join(folder, prefix), { withFileTypes: true });
  for (const item of items.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (item.name.startsWith(".") || isForeign(item.name)) continue;
    if (item.isDirectory()) yield* filesUnder(folder, `${prefix}${item.name}/`);
    else yield prefix + item.name;
  }
}

function readShebang(text: string): string[] | undefined {
  const words = /^#![ \t]*(\S.*)/.exec(text)?.[1]?.trim().split(/\s+/);
  if (!words) return undefined;
  const at = words.findIndex((word) => !/(?:^|\/)env$|^-|=/.test(word));
  return at < 0 ? undefined : [posix.basename(words[at] ?? ""), ...words.slice(at + 1)];
}

const languageNamed = (path: string) => LANGUAGES.find(([, extension]) => extension.test(path))?.[0];

/** Returns the script, or the reason why it cannot be used, or `undefined` for a file that is not a script. */
export function scriptFileOf(path: string, read: () => string): ScriptFile | string | undefined {
  const named = languageNamed(path);
  if (!named && posix.extname(path) !== "") return undefined;
  const raw = read();
  const text = raw.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const shebang = readShebang(text);
  const declared = LANGUAGES.find(([, , program]) => program.test(shebang?.[0] ?? ""))?.[0];
  const language = declared ?? named;
  if (!language) return shebang && `\`${shebang[0]}\` is not an interpreter that \`adopt\` knows`;
  if (/\{[{%]|\p{Cc}/u.test(path)) return "its name cannot stand in a template";
  const marks = { hasCrlf: raw.includes("\r\n"), hasBom: raw.startsWith("\ufeff") };
  return { path, text, language, shebang: declared && shebang, ...marks };
}

function readSource(folder: string, path: string): ScriptFile | string | undefined {
  const named = languageNamed(path);
  if (OTHER_SCRIPT.test(path)) return "its language is not one that `adopt` reads";
  if (!named && posix.extname(path) !== "") return undefined;
  const file = realPath(join(folder, path));
  if (!isInside(folder, file)) return named && "it links to a file outside the skill";
  const stats = statOf(file);
  if (!named && (!stats?.isFile() || stats.size > MAX_SCRIPT_BYTES)) return undefined;
  let raw: string;
  try {
    raw = readBounded(file, MAX_SCRIPT_BYTES).toString("utf8");
  } catch (error) {
    return reasonOf(error);
  }
  if (raw.includes("\0")) return named && "it is not UTF-8 text";
  return scriptFileOf(path, () => raw);
}

/** The code in a skill's folder, which must be a real path. */
export function findSources(folder: string): { sources: ScriptFile[]; skipped: Skipped[] } {
  const sources: ScriptFile[] = [];
  const skipped: Skipped[] = [];
  for (const path of filesUnder(folder)) {
    const found = readSource(folder, path);
    if (typeof found === "string") skipped.push({ path, reason: found });
    else if (found) sources.push(found);
  }
  return { sources, skipped };
}
