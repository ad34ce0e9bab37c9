import { dirname, relative, resolve } from "node:path";
import { parseArgsStringToArgv } from "string-argv";
import { SkillcellError } from "../../contract/errors.js";
import { VARIABLE_TEMPLATE } from "../../contract/mcp.js";
import { parsePermission } from "../../contract/permission.js";
import { absolutePath, isInside, statOf } from "../../disk/paths.js";
import { isCredential } from "../../history/credential-names.js";
import { parseLauncher } from "../../packages/dependencies/launchers.js";
import { checkRunsHere } from "../servers/definition.js";
import {
  flagAndValue,
  holdsCredential,
  isHarmless,
  isHarmlessUrl,
  looksGenerated,
} from "../servers/harmless-values.js";
import { projectOf } from "../servers/named-resources.js";

const CREDENTIAL = /auth|cookie|token|secret|password|key$/i;
const REFERENCE = new RegExp(`<secret:\\w+>|\\{\\{workspace\\}\\}|${VARIABLE_TEMPLATE.source}`, "g");
const LOGIN_REFERENCE = new RegExp(`://[\\w.-]*:${VARIABLE_TEMPLATE.source}@`, "g");

/** The keys of a manifest that say how to reach a server. */
export interface ServerKeys {
  mcp: { url: string } | { command: string[] };
  headers?: Record<string, string>;
  permissions: string[];
}

function headersOf(typed: string[]): Record<string, string> | undefined {
  const pairs = typed.map((line) => {
    const [, name, value = ""] = /^([\w-]+):\s*(.*)$/.exec(line.trim()) ?? [];
    const own = value.replace(REFERENCE, "");
    const isNamed = own === value && (CREDENTIAL.test(name ?? "") || isCredential(name ?? "", value));
    const isBare = isNamed || looksGenerated(own) || holdsCredential(own);
    if (name && !isBare) return [name, value];
    const problem = name
      ? `The value of \`${name}\` would be written in the manifest, for all to read.`
      : "`--header` needs a name, a colon and a value.";
    throw new SkillcellError("usage", problem, {
      hint: `Write \`${name ?? "Authorization"}: ${/^authorization$/i.test(name ?? "authorization") ? "Bearer " : ""}<secret:NAME>\`, and name it under \`secrets\` in your configuration.`,
    });
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

/** Splits a command line into words. No shell runs it, so shell syntax is refused. */
function wordsOf(typed: string, workspace: string): string[] {
  const words = statOf(absolutePath(workspace, typed))?.isFile()
    ? [typed]
    : parseArgsStringToArgv(typed.replace(VARIABLE_TEMPLATE, "{{env.$1}}"));
  const variable = /^(\w+)=/.exec(words[0] ?? "")?.[1];
  const operator = words.find((word) => /^(?:&&?|\|\|?|;|\d?[<>]+)$/.test(word));
  if (variable || operator) {
    throw new SkillcellError(
      "usage",
      `\`${variable ? `${variable}=` : operator}\` needs a shell, and the command is run with none.`,
      {
        hint: variable
          ? `Set it in your own environment, and add \`--allow env:${variable}\`.`
          : "Give one program and its arguments.",
      },
    );
  }
  return words.map((word) => (word.startsWith("~/") ? absolutePath(workspace, word) : word));
}

function checkLaunchable(words: string[]): void {
  try {
    checkRunsHere(words[0] as string);
    parseLauncher(words);
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    throw new SkillcellError("usage", `That command cannot be adopted. ${error.message}`, {
      hint: "Install the server first, then adopt its program, such as `node node_modules/<package>/dist/index.js`.",
    });
  }
}

function checkedUrl(url: string): string {
  if (!URL.canParse(url) || isHarmlessUrl(url)) return url;
  throw new SkillcellError("usage", "The URL seems to hold a credential, which would be written in the manifest.", {
    hint: 'Leave it out, and send it with `--header "Authorization: Bearer <secret:NAME>"`.',
  });
}

/** A path that does not exist yet counts if its folder does. */
function isPath(value: string, workspace: string): boolean {
  const path = resolve(workspace, value);
  const isSpelled = /^\.{0,2}\/.*\/|^\.\.?\/|\.[a-z]{2,7}$/.test(value) && !/[@:=]/.test(value);
  return statOf(path) !== undefined || (isSpelled && statOf(dirname(path)) !== undefined);
}

/** The message names an argument by its place or its flag, so that it does not repeat a credential. */
function checkShareable(words: string[], workspace: string): void {
  const first = words.length - (parseLauncher(words)?.trailing ?? words.length - 1);
  for (let at = first; at < words.length; at++) {
    const argument = flagAndValue(words[at] as string, words[at - 1]);
    const { flag, value } = argument;
    const own = value.replace(REFERENCE, "");
    const isFilled = own !== value && !looksGenerated(own) && !holdsCredential(value.replace(LOGIN_REFERENCE, "://"));
    const role = { isPath: isPath(value, workspace), isCommand: at === first, allowsText: true };
    if (isFilled || isHarmless(argument, role)) continue;
    const subject = flag && !value.startsWith("-") ? `The value of \`${flag}\`` : `Argument ${at} of the command`;
    throw new SkillcellError("usage", `${subject} may hold a credential, which would be written in the manifest.`, {
      hint: "Put it in a variable, write `{{env.NAME}}` in its place, and add `--allow env:NAME`.",
    });
  }
}

/** Builds the manifest keys for a server, from its URL or from a command line that runs in the workspace. */
export function serverKeysOf(given: string, workspace: string, allow: string[], headers: string[]): ServerKeys {
  const typed = given.trim();
  for (const each of allow) parsePermission(each);
  if (/^https?:\/\//i.test(typed))
    return { mcp: { url: checkedUrl(typed) }, headers: headersOf(headers), permissions: allow };
  const parts = wordsOf(typed, workspace);
  const [program] = parts;
  if (!program || /^(?:\w+:\/\/|[\w.-]+:\d+(?:\/|$)|[\w-]+(?:\.[\w-]+)+\/mcp\/?$)/.test(program))
    throw new SkillcellError("usage", "`--mcp` needs a command, or a URL that starts with `https://` or `http://`.");
  if (headers.length > 0)
    throw new SkillcellError("usage", "`--header` goes with a URL.", {
      hint: "A command gets a variable by `--allow env:NAME`.",
    });
  checkLaunchable(parts);
  checkShareable(parts, workspace);
  const files = parts.filter(
    (word, at) => (at > 0 || word.includes("/")) && statOf(resolve(workspace, word))?.isFile(),
  );
  const readable = files.map((word) => projectOf(resolve(workspace, word)));
  const reads = readable.map(
    (path) => `fs-read:${isInside(workspace, path) ? relative(workspace, path) || "." : path}`,
  );
  const command = parts.with(0, program.includes("/") ? resolve(workspace, program) : program);
  return { mcp: { command }, permissions: [...new Set([...reads, ...allow])] };
}
