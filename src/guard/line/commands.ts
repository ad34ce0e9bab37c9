import { basename, delimiter, dirname, join, resolve } from "node:path";
import { isInside, statOf } from "../../disk/paths.js";
import { WRAPPER_NAME } from "../places.js";
import { readPart, readText, textAt } from "../reading.js";
import { pathsOf, pathsWithin, rootedIn, UNKNOWN, wholePattern } from "./paths.js";
import { GuardFiles, grantingCommand, grantingText, isOwnProgram } from "./person-only.js";
import {
  CODE_VARIABLE,
  type CodeSource,
  codeSourceOf,
  type Handling,
  handlingOf,
  SHELL,
  startedBy,
  withoutExcluded,
} from "./programs.js";
import { filesBelow, isData, type Mention, type SkillFolders } from "./skill-folders.js";
import { type ShellState, valuesOf } from "./words.js";

/* Judges one simple command, whose words are already expanded: whose code would it run? */

export interface LineFacts {
  /** The real folders of the skills whose code the line would run, each with the other paths by which the line names it. */
  skills: Map<string, Set<string>>;
  /** Each simple command as text, for the user's own rules. */
  commands: string[];
  /** What the line would do that only a person may. */
  needsPerson?: string;
  callsWrapper?: boolean;
}

export interface Surroundings {
  skills: SkillFolders;
  env: NodeJS.ProcessEnv;
  home: string;
  agentFolders: string[];
  /** The agents' files that hold the guard. */
  guardFiles(): string[];
}

/** What may pass through a pipe or into a file: the names or the content of these paths, and these texts. */
export interface Flow {
  paths: string[];
  texts: string[];
}

export const NOTHING: Flow = { paths: [], texts: [] };
export const merged = (flows: Flow[]): Flow => ({
  paths: flows.flatMap(({ paths }) => paths),
  texts: flows.flatMap(({ texts }) => texts),
});
export const copyOf = ({ cwds, variables, exported }: ShellState): ShellState => ({
  cwds,
  variables: new Map(variables),
  exported: new Set(exported),
});

const MAX_SCRIPT = 1 << 20;
const SCRIPT_FILE = /\.(?:py|[cm]?[jt]sx?|(?:ba|z)?sh|rb|pl|php|lua|R)$/;
const isNotData = ({ kind }: Mention) => kind !== "data";

export class CommandJudge {
  readonly facts: LineFacts = { skills: new Map(), commands: [] };
  /** The shell functions that the line defines, which may hide programs of the same names. */
  readonly functions = new Set<string>();
  readonly #skills: SkillFolders;
  readonly #env: NodeJS.ProcessEnv;
  readonly #guardFiles: GuardFiles;
  readonly #runShell: (source: string, state: ShellState, input: Flow) => Flow;
  /** The files that the line itself writes, which are not on the disk yet. */
  readonly #written = new Map<string, Flow>();
  readonly #scripts = new Set<string>();

  constructor(
    { skills, env, home, agentFolders, guardFiles }: Surroundings,
    runShell: (source: string, state: ShellState, input: Flow) => Flow,
  ) {
    this.#skills = skills;
    this.#env = env;
    this.#guardFiles = new GuardFiles(home, agentFolders, guardFiles);
    this.#runShell = runShell;
  }

  /** Notes what a command would run, and returns what it may print. */
  judge(words: string[], state: ShellState, input: Flow): Flow {
    const [program, ...args] = words;
    if (program === undefined) return input;
    const name = basename(program);
    this.facts.commands.push(...[program, name].map((first) => [first, ...args].join(" ")));
    if (name === WRAPPER_NAME) this.facts.callsWrapper = true;
    const file = this.#programFile(program, state);
    if (file) this.#use(this.#skills.at(file));
    // A program of the project's own may have any name.
    const isStandard = !this.functions.has(program) && (name === program || /^\/(?:usr\/)?bin\/[^/]+$/.test(program));
    const started = isStandard ? startedBy(name, args) : undefined;
    if (started) return this.#start(name, started.own, started.command, state, input);
    if (isStandard && name === "find") return this.#find(args, state);
    if (name === "eval") return this.#runShell(args.join(" "), state, input);
    const handling = isStandard ? handlingOf(name, args) : undefined;
    if (handling) return this.#handle(name, handling, args, state, input);
    if (this.#isOwnCommand(words, state)) return NOTHING;
    return this.#run(program, args, state, input);
  }

  /** Notes a variable's new value. A path to a skill in `PYTHONPATH` or its kin is there to load that skill's code. */
  assign(name: string, values: string[], state: ShellState): void {
    state.variables.set(name, values);
    if (!CODE_VARIABLE.test(name)) return;
    const inherited = this.#env[name]?.split(delimiter) ?? [];
    const added = values.flatMap((value) => value.split(delimiter)).filter((part) => !inherited.includes(part));
    this.#use(added.flatMap((part) => this.#named(part, state)));
  }

  write(path: string, content: Flow): void {
    if (path.startsWith("/dev/")) return;
    this.#checkChange([path]);
    this.#written.set(resolve(path), merged([this.#written.get(resolve(path)) ?? NOTHING, content]));
  }

  /** For code that is not shell, or that does not parse: every skill that it names counts. */
  runText(text: string, state: ShellState): void {
    this.#use(this.#named(text, state).filter(isNotData));
    this.facts.needsPerson ??= grantingText(text);
    if (/skillcell|settings|hooks|config/.test(text)) this.#checkChange(pathsWithin(text, state.cwds));
  }

  /** A program that starts in a skill's folder finds that skill's code by relative paths and imports. */
  runIn({ cwds }: ShellState): void {
    const copies = cwds.flatMap((cwd) => this.#writtenAt(cwd).paths);
    this.#use([...cwds, ...copies].flatMap((path) => this.#skills.at(path)).filter(({ kind }) => kind !== "root"));
  }

  /** The paths of a flow that lie in skills or in folders of skills. */
  skillPaths({ paths }: Flow): string[] {
    return paths.filter((path) => this.#skills.at(path).length > 0);
  }

  /** Where `cd` may lead. A word with an unknown start can still name a skill. */
  foldersNamed(word: string, state: ShellState): string[] {
    return word.startsWith(UNKNOWN)
      ? this.#named(word, state).map(({ spelled }) => spelled)
      : pathsOf(word, state.cwds);
  }

  #use(mentions: Mention[]): void {
    for (const { skill, spelled } of mentions) {
      const aliases = this.facts.skills.get(skill) ?? new Set();
      this.facts.skills.set(skill, spelled === skill ? aliases : aliases.add(spelled));
    }
  }

  #checkChange(paths: string[], takesFolders = false): void {
    for (const path of paths) this.facts.needsPerson ??= this.#guardFiles.changedBy(path, takesFolders);
  }

  #writtenAt(path: string): Flow {
    return merged([...this.#written].flatMap(([written, flow]) => (isInside(written, resolve(path)) ? [flow] : [])));
  }

  /** The skills that a word names: as a whole, in some part of it, or after a start that is not known. */
  #named(word: string, { cwds }: ShellState, isFile = false): Mention[] {
    const at = (paths: string[]) => paths.flatMap((path) => this.#skills.at(path));
    const whole = isFile ? [] : at(pathsOf(word, cwds));
    if (whole.length > 0 && !/[\s:,]/.test(word)) return whole;
    const found = [...whole, ...at(pathsWithin(word, cwds))];
    for (const part of rootedIn(word)) {
      if (found.some(({ spelled, kind }) => kind !== "root" && spelled.includes(part.split("/", 3).join("/"))))
        continue;
      // The nearest base wins, as it does when an agent looks a skill up by its name.
      const choices = [...cwds, ...this.#skills.bases()].map((base) => at(pathsOf(part, [base])));
      found.push(...(choices.find((mentions) => mentions.length > 0) ?? []));
    }
    return found;
  }

  /** A name on the `PATH` may be a link into a skill. */
  #programFile(program: string, state: ShellState): string | undefined {
    if (program.includes("/") || program.includes(UNKNOWN)) return undefined;
    const folders = valuesOf("PATH", { state, env: this.#env }).flatMap((value) => value.split(delimiter));
    return folders
      .flatMap((folder) => pathsOf(join(folder, program), state.cwds))
      .find((path) => statOf(path)?.isFile());
  }

  #start(name: string, own: string[], command: string[], outer: ShellState, input: Flow): Flow {
    if (name === "command" && own.some((word) => /^-[vV]$/.test(word))) return NOTHING;
    const state = copyOf(outer);
    for (const [at, word] of own.entries()) {
      const [, key = word, value = own[at + 1] ?? ""] = /^([\w-]+)=(.*)$/s.exec(word) ?? [];
      if (/^(?:-C|--chdir|--directory)$/.test(key)) {
        const folders = this.foldersNamed(value, state);
        if (folders.length > 0) state.cwds = folders;
      } else if (/^\w+=/.test(word)) {
        this.assign(key, [value], state);
        state.exported.add(key);
      } else this.#use(this.#named(word, state).filter(isNotData));
    }
    // `uv run x.py` and its kin take a script in place of a program.
    if (own[0] === "run" && /\.py$/.test(command[0] ?? "")) return this.judge(["python", ...command], state, input);
    if (name !== "xargs") return this.judge(command, state, input);
    const items = [...this.skillPaths(input), ...input.texts.flatMap((text) => text.split(/\s+/))];
    return this.judge([...(command.length > 0 ? command : ["echo"]), ...items, UNKNOWN], state, NOTHING);
  }

  #find(args: string[], state: ShellState): Flow {
    const firstTest = args.findIndex((arg) => /^[-(!]./.test(arg) && !/^-[HLP]$/.test(arg));
    const places = (firstTest < 0 ? args : args.slice(0, firstTest)).filter((arg) => !arg.startsWith("-"));
    const starts = (places.length > 0 ? places : ["."]).flatMap((place) => pathsOf(place, state.cwds));
    if (args.includes("-delete")) this.#checkChange(starts);
    // A model that does not know where a skill's script is looks for it by name.
    const names = args.filter(
      (arg, at) => /^-i?name$/.test(args[at - 1] ?? "") && /^[\w.-]+$/.test(arg) && !isData(arg),
    );
    const patterns = args
      .filter((arg, at) => /^-i?path$/.test(args[at - 1] ?? "") && /skill/i.test(arg))
      .filter(() => !args.some((arg) => /^(?:!|-not|-prune)$/.test(arg)))
      .map((pattern) => wholePattern(pattern.replace(/^\.\//, "*/")));
    const searched = (names.length + patterns.length > 0 ? this.#skills.installed() : []).filter((skill) =>
      starts.some((start) => isInside(resolve(start), skill)),
    );
    const hits = searched
      .flatMap((skill) => [...(patterns.length > 0 ? [skill] : []), ...filesBelow(skill)])
      .filter((path) => names.length === 0 || names.includes(basename(path)))
      .filter((path) => patterns.length === 0 || patterns.some((pattern) => pattern.test(path)));
    const output = { paths: hits.length > 0 ? hits : starts, texts: [] };
    for (const [at, arg] of args.entries()) {
      if (!/^-(?:exec|ok)(?:dir)?$/.test(arg)) continue;
      const end = args.findIndex((each, index) => index > at && (each === ";" || each === "+"));
      const items = [...this.skillPaths(output), UNKNOWN];
      const command = args.slice(at + 1, end < 0 ? undefined : end);
      const filled = command.flatMap((word) =>
        word.includes("{}") ? items.map((item) => word.split("{}").join(item)) : word,
      );
      this.judge(filled, copyOf(state), NOTHING);
    }
    return output;
  }

  /** A program that runs nothing may still pass a skill's code on, to a later command of the line. */
  #handle(name: string, handling: Handling, args: string[], state: ShellState, input: Flow): Flow {
    const operands = args.filter((arg) => !arg.startsWith("-"));
    const paths = (words: string[]) => words.flatMap((word) => pathsOf(word, state.cwds));
    if (name === "echo" || name === "printf") return { paths: paths(operands), texts: [operands.join(" ")] };
    if (handling === "versions") return NOTHING;
    const named = paths(operands);
    const output = merged([input, { paths: named, texts: [] }, ...named.map((path) => this.#writtenAt(path))]);
    if (handling === "reads") return output;
    const isCopy = /^(?:cp|mv|ln|install|rsync)$/.test(name);
    if (!/^(?:cp|install|rsync)$/.test(name) || args.some((arg) => /^-t|^--target/.test(arg)))
      this.#checkChange(name === "mv" ? paths(operands.slice(0, -1)) : named, /^(?:rm|mv|chmod|chown)$/.test(name));
    if (name === "tee") for (const path of named) this.write(path, input);
    for (const target of isCopy ? paths(operands.slice(-1)) : []) {
      for (const source of paths(operands.slice(0, -1))) {
        const path = statOf(target)?.isDirectory() ? join(target, basename(source)) : target;
        this.write(path, merged([{ paths: [source], texts: [] }, this.#writtenAt(source)]));
      }
    }
    return name === "tee" ? input : output;
  }

  /** Skillcell confines what it runs, so its own commands are never rerouted. Some of them need a person. */
  #isOwnCommand(words: string[], state: ShellState): boolean {
    const isLauncher = /^(?:node|npx|bunx?|pnpm|yarn|npm)$/.test(basename(words[0] ?? ""));
    const at = words.findIndex((word, index) => index > 0 && !/^-|^(?:exec|dlx|x)$/.test(word));
    const start = isLauncher ? at : 0;
    if (!isOwnProgram(words[start] ?? "")) return false;
    // A skill may ship a file of that name, or be loaded by one of Node's flags.
    this.#use(words.slice(0, start + 1).flatMap((word) => (word.includes("/") ? this.#named(word, state) : [])));
    const args = words.slice(start + 1);
    if (args[0] === "rerouted") this.facts.callsWrapper = true;
    this.facts.needsPerson ??= grantingCommand(args, [...state.variables.keys()]);
    return true;
  }

  /** Any other program. */
  #run(program: string, args: string[], state: ShellState, input: Flow): Flow {
    const name = basename(program);
    const source = codeSourceOf(name, args);
    const isShell = SHELL.test(name);
    const inShell = name === "source" || name === "." ? state : copyOf(state);
    if (program.includes("/")) this.#runFile(program, undefined, args, copyOf(state), input);
    if (source?.inline !== undefined && isShell) return this.#runInline(source, inShell, input);
    const script = source?.isModule ? this.#moduleFile(source.inline ?? "", state) : source?.script;
    const isSkillsScript = script !== undefined && this.#runFile(script, isShell, source?.rest ?? [], inShell, input);
    const operands = withoutExcluded(args);
    // A launcher such as `npx tsx`, `pytest` or `xvfb-run` may run any script among its arguments.
    if (!pathsOf(script ?? "", state.cwds).some((path) => statOf(path)?.isFile()))
      for (const path of operands.filter((word) => SCRIPT_FILE.test(word)).flatMap((word) => pathsOf(word, state.cwds)))
        this.#readScript(path, path.endsWith("sh"), [], copyOf(state));
    this.runIn(state);
    this.#runInherited(name, state);
    this.#runPackageScript(name, args, state);
    const exported = [...state.exported].flatMap((variable) => state.variables.get(variable) ?? []);
    for (const word of [...operands, ...exported]) {
      // A skill's script may be given another skill's folder to work on, as when it checks or packs that skill.
      this.#use(this.#named(word, state).filter(({ kind }) => (isSkillsScript ? kind === "code" : kind !== "data")));
      const paths = pathsOf(word, state.cwds);
      this.#checkChange(paths);
      for (const path of word === source?.script ? [] : paths) this.#runFlow(this.#writtenAt(path), state, "input");
    }
    if (source?.inline !== undefined) this.runText(source.inline, state);
    // An unknown program may start Skillcell, perhaps on a terminal of its own, where it can answer the questions too.
    const own = program.includes(UNKNOWN)
      ? ["skillcell", ...args]
      : args.map((arg) => (isOwnProgram(arg) ? "skillcell" : arg));
    if (!program.includes(UNKNOWN) || /^(?:approve|guard|runs)$/.test(args[0] ?? ""))
      this.facts.needsPerson ??= grantingText(own.join("' '"));
    if (
      /^(?:script|expect|unbuffer|tmux|screen)$/.test(name) &&
      args.some((arg) => /\bskillcell(?:\.cjs)?(?: |$)/.test(arg))
    )
      this.facts.needsPerson ??= "answer Skillcell's questions";
    const readsCode = source !== undefined && source.inline === undefined && source.script === undefined;
    this.#runFlow(input, state, readsCode ? (isShell ? "shell" : "code") : "input");
    return NOTHING;
  }

  /** The file that `python -m` would run from the working folder. */
  #moduleFile(module: string, { cwds }: ShellState): string | undefined {
    const stem = module.replaceAll(".", "/");
    return [`${stem}.py`, `${stem}/__main__.py`].find((file) => pathsOf(file, cwds).some((path) => statOf(path)));
  }

  #runInline({ inline = "", rest }: CodeSource, state: ShellState, input: Flow): Flow {
    // The arguments are not told apart, because `xargs` and `find` add an unknown number of them.
    for (const name of ["0", "1", "2", "3", "@", "*"]) state.variables.set(name, rest.length > 0 ? rest : [UNKNOWN]);
    if (inline.includes("{}") || inline.startsWith(UNKNOWN))
      this.#use(rest.flatMap((word) => this.#named(word, state)));
    return this.#runShell(inline, state, input);
  }

  /** `role` says whether the program takes the flow as shell code, as other code, or as input that it may run. */
  #runFlow({ paths, texts }: Flow, state: ShellState, role: "shell" | "code" | "input"): void {
    const mentions = paths.flatMap((path) => this.#skills.at(path));
    this.#use(role === "input" ? mentions.filter(({ kind }) => kind === "code") : mentions);
    for (const path of role === "input" ? [] : paths) this.#readScript(path, role === "shell", [], state);
    for (const text of texts) {
      if (role === "shell") this.#runShell(text, copyOf(state), NOTHING);
      else if (role === "code") this.runText(text, state);
      else this.#use(this.#named(text, state).filter(({ kind }) => kind === "code"));
    }
  }

  /** A file that is run. Returns whether it is a skill's. With `isShell` undefined, its first line decides. */
  #runFile(word: string, isShell: boolean | undefined, args: string[], state: ShellState, input: Flow): boolean {
    const mentions = this.#named(word, state);
    this.#use(mentions);
    for (const path of mentions.length > 0 ? [] : pathsOf(word, state.cwds)) {
      const written = this.#writtenAt(path);
      this.#runFlow(written, state, (isShell ?? path.endsWith(".sh")) ? "shell" : "code");
      this.#readScript(path, isShell, args, state, input);
    }
    return mentions.length > 0;
  }

  /** A script outside the skills, which may name one. */
  #readScript(path: string, isShell: boolean | undefined, args: string[], state: ShellState, input = NOTHING): void {
    if (this.#scripts.has(path) || this.#skills.at(path).length > 0) return;
    this.#scripts.add(path);
    const start = readPart(path, 256)?.toString("latin1");
    if (start === undefined || start.includes("\0")) return;
    const text = readPart(path, MAX_SCRIPT)?.toString() ?? "";
    if (!/skill|plugins\/|extensions\//i.test(text)) return;
    if (isShell ?? /^(?!#!)|^#!.*\b(?:ba|da|z|k)?sh\b/.test(start)) {
      for (const name of ["1", "2", "3", "@", "*"]) state.variables.set(name, args.length > 0 ? args : [UNKNOWN]);
      for (const name of ["0", "BASH_SOURCE"]) state.variables.set(name, [path]);
      this.#runShell(text, state, input);
      return;
    }
    const lines = text
      .split("\n")
      .filter((line) => /skill|plugins\/|extensions\//i.test(line) && !/^\s*(?:#|\/\/|\*)/.test(line));
    const near = { ...state, cwds: [...state.cwds, dirname(path)] };
    // Many tools list the folders of skills, so in a file only one skill's own folder counts.
    this.#use(this.#named(lines.join("\n"), near, true).filter(({ kind }) => kind === "code" || kind === "folder"));
    this.facts.needsPerson ??= grantingText(lines.join("\n").replaceAll("`skillcell", ""));
  }

  /** The agent itself may have been started with a skill on its import path. */
  #runInherited(name: string, state: ShellState): void {
    const variable = /^py/.test(name) ? "PYTHONPATH" : name === "node" ? "NODE_PATH" : undefined;
    const folders = variable
      ? valuesOf(variable, { state, env: this.#env }).flatMap((each) => each.split(delimiter))
      : [];
    this.#use(folders.flatMap((folder) => this.#named(folder, state)));
  }

  /** `npm run build` runs a shell line from `package.json`. */
  #runPackageScript(name: string, args: string[], state: ShellState): void {
    if (!/^(?:npm|pnpm|yarn|bun)$/.test(name)) return;
    const script = args.find((arg) => !/^-|^run(?:-script)?$/.test(arg));
    for (const cwd of state.cwds) {
      const key = `${cwd}/package.json#${script}`;
      const text = this.#scripts.has(key) || cwd.includes(UNKNOWN) ? undefined : readText(join(cwd, "package.json"));
      this.#scripts.add(key);
      if (script === undefined || !text || !/skill/i.test(text)) continue;
      for (const each of [`pre${script}`, script, `post${script}`])
        this.#runShell(
          textAt(parsedOrNothing(text), "scripts", each) ?? "",
          { ...copyOf(state), cwds: [cwd] },
          NOTHING,
        );
    }
  }
}

/** A package manager runs no script of a file that it cannot read either. */
function parsedOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
