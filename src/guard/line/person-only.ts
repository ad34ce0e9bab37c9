import { basename, join, resolve } from "node:path";
import { isInside } from "../../disk/paths.js";
import { UNKNOWN } from "./paths.js";
import { followed } from "./skill-folders.js";

/* What a model may not do through its shell: give a skill rights, or weaken the guard. Each answer completes "Only a person may". */

const PROGRAM = /^skillcell(?:\.cjs|@[\w.^~-]+)?$/;
/** The commands that grant nothing. One that is not listed here needs a person, so a new command is safe by default. */
const FREE = new Set(
  [
    "run,exec,ask,test,list,search,info,status,suggest,validate,verify,review,doctor,init,types,export,pack,completion,help",
    "guard status,key list,caller list,schedule list",
    "runs list,runs show,runs diff,runs undo,runs stats,runs audit,runs cancel,runs replay",
  ].flatMap((line) => line.split(",")),
);
const GRANTING_FLAG = /^(?:-[a-zA-Z]*y[a-zA-Z]*|--(?:yes|allow[\w-]*|unsandboxed|accept|config|force))(?==|$)/;
/** A granting command inside code or inside another program's argument, where its words cannot be told apart. */
const IN_TEXT =
  /(?:^|["'`/;&|(]\s*)skillcell(?:\.cjs)?["',\s[]+(?:(approve|add|install|update|login|logout|guard(?!\W+status)|runs\W+(?:apply|confirm))\b|(?:run|exec)\b[^\n]{0,500}?["'\s](--yes|-y|--allow|--unsandboxed)\b)/m;

export function isOwnProgram(word: string): boolean {
  return PROGRAM.test(basename(word));
}

/** `args` follow the name `skillcell`. `variables` are those that the line has set. */
export function grantingCommand(args: string[], variables: string[]): string | undefined {
  const words = args.filter(
    (word, at) => !word.startsWith("-") && !/^--(?:workspace|config)$/.test(args[at - 1] ?? ""),
  );
  const [first, second] = words;
  // What follows `--` or `-c` belongs to the jailed program.
  const end = first === "exec" ? args.findIndex((word) => word === "--" || word === "-c") : -1;
  const own = end < 0 ? args : args.slice(0, end);
  if (first === undefined || own[args.indexOf(first) + 1] === "--help" || (own.length === 3 && own[2] === "--help"))
    return undefined;
  const name = /^(?:runs|key|caller|schedule|guard)$/.test(first) && second ? `${first} ${second}` : first;
  const isListing = name === "add" && own.length === 3 && own.some((word) => word === "--list" || word === "-l");
  if (!FREE.has(name) && !isListing)
    return `run \`skillcell ${(first === "guard" ? first : name).replaceAll(UNKNOWN, "…")}\``;
  const flag = own.map((word) => GRANTING_FLAG.exec(word)?.[0]).find(Boolean);
  if (flag) return `give \`${flag}\` to \`skillcell ${name}\``;
  if (!/^(?:run|exec|ask|test)$/.test(name)) return undefined;
  const variable = variables.find((each) => /^(?:SKILLCELL_|HOME$)/.test(each));
  if (variable) return `set \`${variable}\` for \`skillcell ${name}\``;
  // The value of a flag may be unknown, but any other unknown word could be a flag itself.
  const isOpen = own.some((word, at) => /^-*\0/.test(word) && !/^--[\w-]+$/.test(own[at - 1] ?? ""));
  return isOpen ? `give \`skillcell ${name}\` arguments that are only known when it runs` : undefined;
}

export function grantingText(text: string): string | undefined {
  const [, command, flag] = (text.includes("skillcell") && IN_TEXT.exec(text)) || [];
  return command ? `run \`skillcell ${command.replace(/\W+/, " ")}\`` : flag && `give \`${flag}\` to \`skillcell\``;
}

/** A project's or a user's settings in which a hook can be turned off. */
const SETTINGS =
  /\/(?:\.claude\/settings(?:\.local)?\.json|\.codex\/(?:config\.toml|hooks\.json)|\.gemini\/settings\.json|\.cursor\/hooks\.json|\.copilot\/(?:config|settings)\.json|\.github\/copilot\/settings(?:\.local)?\.json)$/;

/** The files that hold the guard and the approvals. */
export class GuardFiles {
  readonly #home: string;
  readonly #folders: string[];
  readonly #list: () => string[];

  /** `list` gives the agents' files that hold the guard. It is called only for a path near one of the agents' `folders`. */
  constructor(home: string, folders: string[], list: () => string[]) {
    this.#home = home;
    this.#folders = folders;
    this.#list = list;
  }

  /** With `takesFolders`, the program also changes all that is in a folder, as `rm -r` does. */
  changedBy(path: string, takesFolders: boolean): string | undefined {
    const named = resolve(path);
    const isGuards = (each: string) => {
      const reaches = (file: string) => isInside(file, each) || (takesFolders && isInside(each, file));
      if (SETTINGS.test(each) || reaches(this.#home)) return true;
      // Codex keeps its trust in the hook in `config.toml`.
      return this.#folders.some(
        (folder) => reaches(folder) && [...this.#list(), join(folder, "config.toml")].some(reaches),
      );
    };
    return isGuards(named) || isGuards(followed(path))
      ? `change \`${named}\`, on which the guard or the approvals depend`
      : undefined;
  }
}
