import { parseOrigin } from "../contract/origin.js";
import type { Guess } from "./model.js";

const READERS = "cat|head|tail|grep|rg|find|ls|wc|du|stat|file|diff|git|sort|awk|sed|jq|cut|\\w+sum|pdftotext";
const WRITERS = "cp|mv|rm|mkdir|touch|tee|ln|tar|zip|unzip|gzip|chmod|sed -i|pandoc|ffmpeg|convert|magick|soffice|make";
const GIT_WRITERS = "git (?:clone|apply|checkout)";
const CLIENTS = "curl|wget|gh|git (?:clone|fetch|pull|push)";

/** The permission that each well-known program is likely to need. */
export const PROGRAM_NEEDS: [permission: string, programs: string][] = [
  ["fs-read", READERS],
  ["fs-write", `${WRITERS}|${GIT_WRITERS}|wget|curl\\b[^|;]* -[a-zA-Z]*[oO]`],
  ["network", CLIENTS],
];

const BUILTINS =
  "fi|done|esac|for|select|case|in|function|\\}|\\[|\\]|:|echo|printf|test|true|false|exit|return|break|continue|shift|set|shopt|unset|export|local|declare|readonly|typeset|read|mapfile|readarray|getopts|cd|pushd|popd|pwd|wait|let|type|command -v";
const HARMLESS =
  "basename|dirname|realpath|readlink|date|sleep|seq|tr|uniq|rev|nl|expr|uname|whoami|which|printenv|mktemp";
const BUILTIN = new RegExp(`^(?:${BUILTINS}|trap|source|\\.|umask|ulimit)(?= |$)`);
const PREDICTABLE = new RegExp(`^(?:${[BUILTINS, HARMLESS, READERS, WRITERS, CLIENTS].join("|")})(?= |$)`);
/** Uses of a well-known reader that may write, or that start another program. */
const UNPREDICTABLE =
  /^git (?!(?:log|diff|show|status|blame|grep|rev-\w+|ls-\w+|describe|merge-base|shortlog)\b)|^find .* -(?:exec\w*|delete)\b|^sort .*-o\b|^sed .*-(?:\w*i|-in-place)/;

/** Whether `PROGRAM_NEEDS` tells all that a command does to files. */
export function isPredictable(words: string[]): boolean {
  const line = words.join(" ");
  return PREDICTABLE.test(line) && !UNPREDICTABLE.test(line);
}

export function isBuiltin(words: string[]): boolean {
  return BUILTIN.test(words.join(" "));
}

/** A command's first word, unless it is a variable or other text that names no program. */
export function programName(word: string | undefined): string | undefined {
  return word && /^[\w./-]{2,}$|^[a-z]$/i.test(word) ? word : undefined;
}

/** `adopt` cannot analyse a child program, so it guesses the default grant of a script skill. */
export function unseenChild(at: string, program: string | undefined): Guess {
  const started = programName(program) ? `\`${program}\`` : "a program";
  return { value: "fs-write", evidence: `${at} starts ${started}, which may read and write the workspace` };
}

/** Variables that a jail sets itself, or that mean nothing in one. */
export function isAmbient(name: string): boolean {
  return /^(?:PATH|HOME|PWD|OLDPWD|TMPDIR|TE?MP|USER|SHELL|TERM|LANG|LC_\w+|NO_COLOR|TZ|(?:CLAUDE_)?SKILL_DIR|(?:HTTPS?|NO)_PROXY)$/i.test(
    name,
  );
}

/** The narrowest permission for a URL, of which only the start may be known. `\0` marks the unknown rest. */
export function networkFor(url: string): string {
  const origin = /^https?:\/\/[a-z0-9.-]+(?::\d+)?(?=[/?#]|$)/i.exec(url)?.[0];
  return origin && parseOrigin(origin) ? `network:${origin.toLowerCase()}` : "network";
}
