import { type Body, type Contract, entryPoints } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { type Pins, setName } from "../../contract/installation.js";

/*
 * Reads the command line of a launcher: a program such as `npx` or `uvx`, which downloads a package and starts it.
 * Skillcell never runs a launcher. It installs the packages that the line names, and starts their command itself.
 */

interface Started {
  /** The names of the packages, the server's own first. */
  names: [string, ...string[]];
  /** The command to start. npm's launchers choose one of the package's own where the line names none. */
  command?: string;
  args: string[];
  /** How many words of the line follow the command. The words before them are the launcher's. */
  trailing: number;
}

export type NpmLaunch = Started & { registry: "npm"; dependencies: Record<string, string> };
export type PythonLaunch = Started & {
  registry: "pypi";
  command: string;
  requirements: string[];
  python?: string;
  prereleases?: true;
};
export type Launch = NpmLaunch | PythonLaunch;

interface Grammar {
  registry: Launch["registry"];
  /** The options that change nothing once the package is installed. */
  ignored: RegExp;
  /** The options that take a value, each with its meaning. */
  valued: Record<string, "package" | "with" | "python" | "prerelease" | "ignored">;
}

const NPX: Grammar = {
  registry: "npm",
  ignored:
    /^(?:-y|-q|-s|--(?:yes|quiet|silent|bun|prefer-o(?:ff|n)line|ignore-(?:scripts|existing)|no-(?:fund|audit|update-notifier)))$/,
  valued: { "-p": "package", "--package": "package", "--loglevel": "ignored", "--cache": "ignored" },
};
const UV_IGNORED =
  /^(?:-q+|-v+|-n|-U|--(?:quiet|verbose|isolated|refresh|upgrade|offline|native-tls|no-(?:cache|progress|project)))$/;
const UV_VALUED = {
  "-w": "with",
  "--with": "with",
  "-p": "python",
  "--python": "python",
  "--prerelease": "prerelease",
} as const;
const UVX: Grammar = {
  registry: "pypi",
  ignored: UV_IGNORED,
  valued: { ...UV_VALUED, "--from": "package", "--refresh-package": "ignored", "--cache-dir": "ignored" },
};
const UV_RUN: Grammar = { registry: "pypi", ignored: UV_IGNORED, valued: UV_VALUED };

const LAUNCHERS: [words: string, grammar: Grammar][] = [
  ...["npx", "npm exec", "npm x", "pnpm dlx", "pnpx", "yarn dlx", "bunx", "bun x"].map((words): [string, Grammar] => [
    words,
    NPX,
  ]),
  ["uvx", UVX],
  ["uv tool run", UVX],
  ["uv run", UV_RUN],
  [
    "pipx run",
    { registry: "pypi", ignored: /^(?:-q|--quiet|--no-cache)$/, valued: { "--spec": "package", "--python": "python" } },
  ],
];

const NPM_SPEC = /^((?:@[a-z0-9][\w.-]*\/)?[a-z0-9][\w.-]*)(?:@([\w.^~<>=*| +-]+))?$/i;
const PYPI_SPEC = /^([a-z0-9][\w.-]*)(\[[\w, -]+\])?(?:@(latest|\d[\w.!+]*)|((?: *[<>=!~]=? *\d[\w.*!+]* *,?)*))$/i;
const PYTHON_RANGE = /^(?:[<>=!~]=?\d[\d.*]*,?)+$/;
const ARCHIVE = /\.(?:tgz|tar(?:\.gz)?|whl|zip)$/i;

const unsupported = (message: string): SkillcellError =>
  new SkillcellError("invalid_manifest", message, {
    hint: "Install the server yourself, and name its program in place of the launcher.",
  });

/** The message has no part of the word, because a URL may hold a token. */
const notInRegistry = (): SkillcellError =>
  unsupported("Its package comes from git, a URL or a path, and only a registry's packages can be locked.");

/** A program's name, without its folder and the extension that it has on Windows. */
export function programName(word: string): string {
  return word.replace(/^.*[\\/]/, "").replace(/\.(?:cmd|exe)$/i, "");
}

/** Drops `cmd /c`, which Windows needs before `npx`. */
export function withoutCmd(words: string[]): string[] {
  return /^cmd$/i.test(programName(words[0] ?? "")) && /^\/c$/i.test(words[1] ?? "") ? words.slice(2) : words;
}

function readOptions(launcher: string, { ignored, valued }: Grammar, words: string[]) {
  const values: Record<Grammar["valued"][string], string[]> = {
    package: [],
    with: [],
    python: [],
    prerelease: [],
    ignored: [],
  };
  const rest = [...words];
  while (rest[0]?.startsWith("-")) {
    const [option = "", inline] = (rest.shift() as string).split(/=(.*)/s, 2);
    if (option === "--") break;
    const meaning = valued[option];
    if (meaning) values[meaning].push(inline ?? rest.shift() ?? "");
    else if (/^(?:-i|-f|--(?:registry|find-links|(?:default-|extra-)?index(?:-url)?))$/.test(option))
      throw unsupported("It names a registry of its own, and yours may have another package of that name.");
    else if (!ignored.test(option))
      throw unsupported(`Skillcell does not know the option \`${option}\` of \`${launcher}\`.`);
  }
  const [first, ...args] = rest;
  if (!first) throw unsupported(`\`${launcher}\` is given nothing to start.`);
  return { values, first, args };
}

type Options = ReturnType<typeof readOptions>;

function npmLaunch(launcher: string, { values, first, args }: Options): NpmLaunch {
  const pairs = (values.package.length > 0 ? values.package : [first]).map((spec): [string, string] => {
    const [, name, range = "latest"] = NPM_SPEC.exec(spec) ?? [];
    if (!name || ARCHIVE.test(spec) || range.startsWith(".")) throw notInRegistry();
    return [name, range];
  });
  // `npm exec` keeps every option before `--` for itself.
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const own = [...args.slice(0, end).filter((word) => !NPX.ignored.test(word)), ...args.slice(end + 1)];
  return {
    registry: "npm",
    names: pairs.map(([name]) => name) as Started["names"],
    dependencies: Object.fromEntries(pairs),
    command: values.package.length > 0 ? first : undefined,
    args: launcher.startsWith("npm ") ? own : args,
    trailing: args.length,
  };
}

function pythonRequirement(spec: string): { name: string; requirement: string } {
  const [, name, extras = "", version, range = ""] = PYPI_SPEC.exec(spec) ?? [];
  if (!name || ARCHIVE.test(spec)) throw notInRegistry();
  const wanted = version === undefined ? range : version === "latest" ? "" : `==${version}`;
  return { name, requirement: `${name}${extras}${wanted}`.replaceAll(" ", "") };
}

function pythonRange(request: string): string {
  const version = /^(?:c?python@?)?(3(?:\.\d+){0,2})$/.exec(programName(request))?.[1];
  if (version) return `==${version}.*`;
  if (PYTHON_RANGE.test(request)) return request;
  throw unsupported("Its `--python` is not a version of Python.");
}

function pythonLaunch(grammar: Grammar, { values, first, args }: Options): PythonLaunch {
  const isPackage = grammar !== UV_RUN && values.package.length === 0;
  const added = values.with.flatMap((list) => list.split(/,(?![^[]*\])(?= *[a-z])/i));
  const specs = [...(isPackage ? [first] : values.package), ...added].map((spec) => pythonRequirement(spec.trim()));
  const [request] = values.python.slice(-1);
  return {
    registry: "pypi",
    names: specs.map(({ name }) => name.toLowerCase().replace(/[-_.]+/g, "-")) as Started["names"],
    requirements: specs.map(({ requirement }) => requirement),
    python: request === undefined ? undefined : pythonRange(request),
    // uv's other modes take a pre-release only where a requirement names one or nothing else fits, as pip does.
    prereleases: values.prerelease.at(-1) === "allow" || undefined,
    command: isPackage ? (specs[0]?.name as string) : first,
    args,
    trailing: args.length,
  };
}

/** `uv run` is a launcher only where `--with` names its packages. Otherwise it runs a project of the user's own. */
function namesPackages(words: string[]): boolean {
  const has = (option: RegExp) => words.some((word) => option.test(word));
  return has(/^--with(?:=|$)/) && !has(/^--(?:directory|project)(?:=|$)/);
}

/** Returns `undefined` for a command that is no launcher. Throws for a launcher whose packages cannot be locked. */
export function parseLauncher(command: string[]): Launch | undefined {
  const [program = "", ...after] = withoutCmd(command);
  const words = [programName(program), ...after];
  const found = LAUNCHERS.find(([start]) => start.split(" ").every((word, at) => words[at] === word));
  if (!found || (found[1] === UV_RUN && !namesPackages(words))) return undefined;
  const [launcher, grammar] = found;
  const options = readOptions(launcher, grammar, words.slice(launcher.split(" ").length));
  return grammar.registry === "npm" ? npmLaunch(launcher, options) : pythonLaunch(grammar, options);
}

/** The line of a Python launcher that names no Python, with one in `range`. Returns `undefined` for any other line. */
export function withPython(command: string[], range: string): string[] | undefined {
  const launch = parseLauncher(command);
  if (launch?.registry !== "pypi" || launch.python !== undefined || !PYTHON_RANGE.test(range)) return undefined;
  const at = command.findIndex((word) => /^(?:uvx|run)$/.test(programName(word)));
  return command.toSpliced(at + 1, 0, `--python=${range}`);
}

/** What a remote entry point launches, if it is a server that a launcher starts. */
export function launchOf(body: Body): Launch | undefined {
  return body.kind === "remote" && body.command ? parseLauncher(body.command) : undefined;
}

/** Each of a skill's launches, by the name of its set in the lock file. */
export function launchesOf(contract: Contract): Map<string, Launch> {
  const launches = entryPoints(contract).flatMap(({ body }) => launchOf(body) ?? []);
  return new Map(launches.map((launch) => [launchSetName(launch), launch]));
}

/** The packages as an approval shows them. */
export function packagesOf(launch: Launch): string[] {
  return launch.registry === "npm"
    ? Object.entries(launch.dependencies).map((pair) => pair.join("@"))
    : launch.requirements;
}

export function launchSetName(launch: Launch): string {
  if (launch.registry === "npm") return setName(launch.dependencies);
  const choices = `${launch.python ? ` (python${launch.python})` : ""}${launch.prereleases ? " (pre-releases)" : ""}`;
  return `pypi: ${launch.requirements.toSorted().join(", ")}${choices}`;
}

/** The locked version of one of the packages that a launch names. */
export function lockedVersion(
  launch: Launch,
  sets: Record<string, Pins> | undefined,
  name = launch.names[0],
): string | undefined {
  const version = sets?.[launchSetName(launch)]?.[name]?.version;
  return typeof version === "string" ? version : undefined;
}
