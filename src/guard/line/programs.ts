/* What the guard knows of common programs. Any other program is taken to run whatever code its arguments name. */

const set = (names: string) => new Set(names.split(/\s+/));

/** They only read the files that they are given. */
const READERS =
  set(`: [ test true false echo printf pwd cat bat tac nl head tail less more ls tree stat file du df wc grep
  egrep fgrep rg ag diff cmp comm sort uniq cut tr paste column fold rev jq yq xxd od hexdump strings base64 md5sum sha1sum
  sha256sum shasum cksum realpath readlink dirname basename which type whereis sleep date whoami id uname hostname printenv
  sed awk gawk mawk find fd seq exit return wait set unset shift break continue shellcheck
  dir eza exa lsd batcat cloc tokei pbcopy xclip wl-copy`);
/** They change or send files, and run none. */
const HANDLERS = set(
  "cp mv ln install rsync rm rmdir unlink mkdir mktemp touch chmod chown truncate tee tar zip unzip gzip curl",
);
/** The commands of Git and its kin that run no file of the work tree. Their messages often name a skill. */
const VERSION_CONTROL: Record<string, Set<string>> = {
  git: set(`add status diff log show commit rm mv restore checkout switch reset stash blame grep ls-files ls-tree cat-file
    check-ignore rev-parse branch tag clean clone fetch pull push remote merge apply shortlog describe init`),
  gh: set("pr issue release api"),
};
/** The flags, or the parts of a script, by which one of the programs above would run something after all. */
const RUNS_WITH: Record<string, RegExp> = {
  rg: /^--(?:pre|hostname-bin)(?:=|$)/,
  sort: /^--compress/,
  sed: /^-[a-zA-Z]*f|^--file|(?:^|[;{\n\d$])\s*e(?:\s|$)|^s(.).*\1.*\1[gip\d]*e[gip\d]*$/,
  ...Object.fromEntries(
    ["awk", "gawk", "mawk"].map((name) => [
      name,
      /^-[fEil]|^--(?:file|exec|incl|load)|system\s*\(|\|\s*(?:getline|["&])|@include/,
    ]),
  ),
  fd: /^-[a-zA-Z]*[xX]$|^--exec/,
  tar: /^-I|^--(?:to-command|use-compress|checkpoint-action|info-script|new-volume-script|rsh)/,
  zip: /^-TT$|^--unzip-command/,
  rsync: /^-[a-zA-Z]*e$|^--rsh/,
  install: /^--strip-program/,
  git: /^-O|^--(?:exec|upload-pack|receive-pack|open-files-in-pager|template|config)/,
};

/** The settings that `git -c` may be given, and that name no program. */
const PLAIN_SETTING = /^(?:(?:color|user|advice)\.[\w.]+=|(?:core\.quotepath|commit\.gpgsign)=|core\.pager=cat$)/i;

export type Handling = "reads" | "changes" | "versions";

/** How a program that runs no code treats its files. Returns `undefined` for any other. */
export function handlingOf(name: string, args: string[]): Handling | undefined {
  if (Object.hasOwn(RUNS_WITH, name) && args.some((arg) => RUNS_WITH[name]?.test(arg))) return undefined;
  if (Object.hasOwn(VERSION_CONTROL, name)) {
    const isSetting = (at: number) => args[at] === "-c" && PLAIN_SETTING.test(args[at + 1] ?? "");
    const takesValue = (at: number) => args[at] === "-C" || isSetting(at);
    const verb = args.find((arg, at) => arg !== "--no-pager" && !takesValue(at) && !takesValue(at - 1));
    return VERSION_CONTROL[name]?.has(verb ?? "") ? "versions" : undefined;
  }
  const edits =
    /^(?:sed|yq|g?awk|sort|find)$/.test(name) &&
    args.some(
      (arg) => /^-[a-zA-Z]?i(?![a-z]{3})|^--in-?place|^-delete$/.test(arg) || (name === "sort" && /^-o/.test(arg)),
    );
  if (edits || HANDLERS.has(name)) return "changes";
  return READERS.has(name) ? "reads" : undefined;
}

/** Programs that start the command in their arguments. Each has its flags that take a value, and how many words come first. */
const STARTERS = new Map<string, [valued: RegExp, skipped?: number]>([
  ["env", [/^(?:-[uC]|--unset|--chdir)$/]],
  ["sudo", [/^-[ugDhp]$/]],
  ["timeout", [/^(?:-[sk]|--signal|--kill-after)$/, 1]],
  ["nice", [/^-n$/]],
  ["stdbuf", [/^-[ioe]$/]],
  ["xargs", [/^-[IanPdLEs]$/]],
  ["exec", [/^-a$/]],
  ["time", [/^-[fo]$/]],
  ...["command", "builtin", "nohup", "setsid", "noglob"].map((name): [string, [RegExp]] => [name, [/^$/]]),
  ...["uv", "poetry", "pipenv", "pdm", "conda"].map((name): [string, [RegExp]] => [
    `${name} run`,
    [/^(?:-[npw]|--(?:with[\w-]*|python|project|directory|extra|group|env-file|index[\w-]*|name|package))$/],
  ]),
]);

/** Splits `timeout 5 python3 x.py` into the starter's own words and the command that it starts. */
export function startedBy(name: string, args: string[]): { own: string[]; command: string[] } | undefined {
  const hasVerb = STARTERS.has(`${name} ${args[0]}`);
  const [valued, skipped = 0] = STARTERS.get(hasVerb ? `${name} ${args[0]}` : name) ?? [];
  if (!valued || (name === "env" && args.some((arg) => /^-[a-z]*S|^--split/.test(arg)))) return undefined;
  let at = hasVerb ? 1 : 0;
  for (let arg = args[at]; arg !== undefined && /^-.|^\w+=/.test(arg); arg = args[at]) at += valued.test(arg) ? 2 : 1;
  return { own: args.slice(0, at + skipped), command: args.slice(at + skipped) };
}

export const SHELL = /^(?:(?:ba|da|z|k|a)?sh|source|\.)$/;
const INTERPRETER = /^(?:(?:python|pypy|ruby|perl|php|lua)[\d.]*|node(?:js)?|deno|bun|tsx|ts-node|Rscript|pwsh|fish)$/;

/** Where an interpreter takes its code from. With neither `inline` nor `script`, that is standard input. */
export interface CodeSource {
  inline?: string;
  script?: string;
  /** Set if `inline` is the name of a Python module. */
  isModule?: boolean;
  /** The arguments after the code. */
  rest: string[];
}

export function codeSourceOf(name: string, args: string[]): CodeSource | undefined {
  const isShell = SHELL.test(name);
  if (!isShell && !INTERPRETER.test(name)) return undefined;
  const inlineFlag = isShell
    ? /^-[a-z]*c[a-z]*$/
    : /^py/.test(name)
      ? /^-[A-Za-z]*[cm]$/
      : /^-[a-z]*[ec]$|^-p$|^--(?:eval|print)$|^eval$/;
  const valued = isShell
    ? /^[-+][a-z]*[oO]$|^--(?:rcfile|init-file)$/
    : /^-[WXr]$|^--(?:require|import|loader|env-file)$/;
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] as string;
    if (inlineFlag.test(arg)) {
      const [inline = "", ...rest] = args.slice(args[at + 1] === "--" ? at + 2 : at + 1);
      return { inline, rest, isModule: /^py/.test(name) && arg.endsWith("m") };
    }
    if (arg === "-" || arg === "/dev/stdin" || (isShell && arg === "-s")) return { rest: args.slice(at + 1) };
    if (valued.test(arg)) at++;
    else if (!/^[-+]/.test(arg) && !(arg === "run" && /^(?:deno|bun)$/.test(name)))
      return { script: arg, rest: args.slice(at + 1) };
  }
  return { rest: [] };
}

const EXCLUDING = /^--(?:extend-)?(?:exclude|ignore)(?:-(?:dirs?|glob|patterns?))?(=|$)/;

/** A program's arguments, but for the paths that it is told to leave out, as in `pytest --ignore .claude/skills`. */
export function withoutExcluded(args: string[]): string[] {
  return args.filter((arg, at) => !EXCLUDING.test(arg) && EXCLUDING.exec(args[at - 1] ?? "")?.[1] !== "");
}

/** The variables through which a program finds or loads code. */
export const CODE_VARIABLE =
  /^(?:PATH|PYTHON(?:PATH|HOME|STARTUP|USERBASE)|NODE_(?:PATH|OPTIONS)|RUBY(?:LIB|OPT)|PERL5?(?:LIB|OPT)|CLASSPATH|LUA_C?PATH|R_LIBS\w*|BASH_ENV|ENV|(?:LD|DYLD)_\w+|VIRTUAL_ENV|UV_PROJECT|GIT_\w+|PAGER|EDITOR|LESSOPEN)$/;
