import { isAbsolute, join } from "node:path";
import { parseEnv } from "node:util";
import { isRecord } from "../../contract/json.js";
import { isExecutable } from "../../disk/find-program.js";
import { statOf } from "../../disk/paths.js";
import { type Launch, parseLauncher, programName, withoutCmd } from "../../packages/dependencies/launchers.js";
import type { ServerDefinition } from "../../packages/sources/source.js";
import { isSystems } from "../../sandbox/jail/files/programs.js";
import { type Keys, readText } from "./config-file.js";
import { HEADER_KEYS, launchKeysOf, tableIn, textsIn, URL_KEYS, unconfinable, wordsOf } from "./entry.js";
import { flagAndValue, hasUnknownOptions, isHarmlessUrl, looksGenerated } from "./harmless-values.js";
import { isKnown, needsOf } from "./known-servers.js";
import { hasExpansion, MovedValues } from "./moved-values.js";
import { hostPermissions, type Setting } from "./named-hosts.js";
import {
  locate,
  originsIn,
  type Place,
  pathIn,
  pathPermissions,
  portable,
  portableValue,
  projectOf,
  SCRIPT,
} from "./named-resources.js";

/* Turns one entry of an agent's configuration into the definition of a skill. */

export interface Confinement {
  definition: Omit<ServerDefinition, "name">;
  /** What reports call the server's source, such as `npm:<package>`. */
  source: string;
  /** The entry's launch keys, with a template in place of each value that moved. */
  masked: Keys;
  /** The new variables of the entry, which hold those values. */
  moved: Record<string, string>;
  /** The entry's own variables, as they are written. */
  env: Record<string, string>;
  /** The variables in the entry's `envFile`. They are only for the first start, which lists the server's tools. */
  fromFile: Record<string, string>;
  /** The variables that Codex must now pass on. */
  forwarded: string[];
  /** See `Needs`. */
  keptFile?: string;
  /** Set for a local server that may work on the project's files, though its entry opens none but its own code. */
  lacksFiles?: boolean;
}

type Reached = Omit<Confinement, "moved" | "env" | "fromFile">;

/** What the steps for one entry share. */
interface Reading {
  keys: Keys;
  place: Place;
  env: Record<string, string>;
  moved: MovedValues;
}

const ELSEWHERE = /^(?:docker(?:-compose)?|podman|nerdctl|container|kubectl|ssh|wsl|sudo|flatpak|snap|op|doppler)$/;
const SHELL = /^(?:(?:ba|da|z|k|fi)?sh|cmd|powershell|pwsh)$/i;
const OWN_SIGN_IN = ["headersHelper", "auth", "authProviderType", "oauth_resource", "scopes", "bearer_token"];
/**
 * The agent gives an entry's variables to Skillcell, which runs outside the jail. These would move its files, change its
 * policy, or load code into it from a path that the server may be able to write.
 */
const STEERS_SKILLCELL =
  /^(?:HOME|TMPDIR|LD_(?:PRELOAD|AUDIT|LIBRARY_PATH)|DYLD_\w+|OPENSSL_(?:CONF|MODULES|ENGINES)|NODE_COMPILE_CACHE|PYTHONUSERBASE|SKILLCELL_\w+)$/;
const OWN_REGISTRY = /^(?:npm_config_\S*registry|(?:UV|PIP)_(?:\w*INDEX(?:_URL)?|FIND_LINKS))$/i;
/** These programs run the project in their working folder. */
const PROJECT_RUNNER = /^(?:uv|poetry|npm|pnpm|yarn|bun)$/;

function variablesOf(keys: Keys, place: Place): Pick<Confinement, "env" | "fromFile"> {
  const written = Object.entries(tableIn(keys, place.client.envKey)).filter(([, value]) => value !== null);
  const file = typeof keys.envFile === "string" ? locate(keys.envFile, place) : undefined;
  if (keys.envFile !== undefined && !(file && isAbsolute(file) && statOf(file)))
    throw unconfinable("Its `envFile` was not found, so the names of its variables are unknown.");
  const fromFile = (file ? parseEnv(readText(file)) : {}) as Record<string, string>;
  const env: Record<string, string> = Object.fromEntries(written.map(([name, value]) => [name, String(value)]));
  for (const [name, value] of [fromFile, env].flatMap(Object.entries<string>)) {
    if (!/^[A-Za-z_]\w*$/.test(name)) throw unconfinable(`\`${name}\` is not a name that a permission can have.`);
    if (
      STEERS_SKILLCELL.test(name) ||
      (name === "NODE_OPTIONS" && /(?:^|\s)-r\b|--(?:require|import|inspect)|loader/.test(value))
    )
      throw unconfinable(`It sets \`${name}\`, which would act on Skillcell itself, outside the jail.`);
  }
  return { env, fromFile };
}

function checkedUrl(written: unknown, { client }: Place): string {
  if (typeof written === "string" && hasExpansion(client, written))
    throw unconfinable("The agent fills in a part of its URL, and a skill's URL is fixed.");
  if (typeof written !== "string" || !URL.canParse(written) || !/^https?:\/\//i.test(written))
    throw unconfinable("Its URL is not an `http` or `https` one.");
  if (!isHarmlessUrl(written))
    throw unconfinable("Its URL seems to hold a credential, which a manifest must not. Send that in a header.");
  return written;
}

function remoteDefinition(
  url: string,
  headers: Record<string, string>,
  isSse: boolean,
): Pick<Reached, "definition" | "source"> {
  const variables = Object.values(headers).flatMap((value) => [...value.matchAll(/\{\{ env\.(\w+) \}\}/g)]);
  const definition = {
    permissions: variables.map(([, name]) => `env:${name}`),
    url,
    transport: isSse ? ("sse" as const) : undefined,
    headers: Object.keys(headers).length > 0 ? headers : undefined,
  };
  return { definition, source: url };
}

function remoteServer({ keys, place, moved }: Reading): Reached {
  const own =
    OWN_SIGN_IN.find((key) => key in keys) ?? (isRecord(keys.oauth) && Object.keys(keys.oauth).length > 0 && "oauth");
  if (own) throw unconfinable(`It signs in through the agent's own \`${own}\`.`);
  const url = checkedUrl(keys[URL_KEYS.find((key) => key in keys) as string], place);
  const masked = launchKeysOf(keys);
  const headers: Record<string, string> = {};
  for (const key of HEADER_KEYS.filter((each) => keys[each])) {
    const pairs = Object.entries(tableIn(keys, key)).map(([name, value]) => [name, moved.header(name, String(value))]);
    masked[key] = Object.fromEntries(pairs);
    Object.assign(headers, masked[key]);
  }
  const bearer = keys.bearer_token_env_var;
  const named = Object.entries(tableIn(keys, "env_http_headers")).map(([header, name]) => [header, "", String(name)]);
  const forwarded = [...named, ...(bearer ? [["Authorization", "Bearer ", String(bearer)]] : [])].map(
    ([header = "", scheme, name = ""]) => {
      if (!/^[A-Za-z_]\w*$/.test(name) || looksGenerated(name))
        throw unconfinable(`Its \`${header}\` header names no variable.`);
      headers[header] = `${scheme}{{ env.${name} }}`;
      return name;
    },
  );
  return { ...remoteDefinition(url, headers, keys.type === "sse"), masked, forwarded };
}

/** The entry's launch keys, with other words at the end of its command line. */
function withTrailing(keys: Keys, words: string[]): Keys {
  const key = Array.isArray(keys.command) ? "command" : "args";
  const own = textsIn(keys, key);
  return { ...launchKeysOf(keys), ...(words.length > 0 && { [key]: [...own.slice(0, -words.length), ...words] }) };
}

/** `mcp-remote` only carries messages to a URL, which Skillcell does itself. */
function bridgedServer({ keys, place, env, moved }: Reading, args: string[]): Reached {
  const headers: Record<string, string> = {};
  const masked = args.map((word, at) => {
    const isSupported = /^(?:--(?:header|transport|allow-http|debug|silent))?$/.test(word.startsWith("-") ? word : "");
    if (!isSupported)
      throw unconfinable(`Skillcell has nothing like the option \`${word.split("=")[0]}\` of \`mcp-remote\`.`);
    if (args[at - 1] !== "--header") return word;
    const [, start, name = "", value = ""] = /^(([\w-]+):\s*)(.*)$/s.exec(word) ?? [];
    if (!start) throw unconfinable("One of its headers has no name.");
    // `mcp-remote` fills `${NAME}` from its own variables.
    const [, scheme = "", variable = ""] = /^(\w+ )?\$\{(\w+)\}$/.exec(value) ?? [];
    const isFilled = Object.hasOwn(env, variable);
    headers[name] = isFilled ? `${scheme}{{ env.${variable} }}` : moved.header(name, value);
    return isFilled ? word : start + headers[name];
  });
  const url = checkedUrl(
    args.find((word) => /^https?:|^[${]/i.test(word)),
    place,
  );
  return {
    ...remoteDefinition(url, headers, args.includes("sse-only")),
    masked: withTrailing(keys, masked),
    forwarded: [],
  };
}

export function checkRunsHere(program: string): void {
  const name = programName(program);
  if (ELSEWHERE.test(name))
    throw unconfinable(`\`${name}\` starts the server outside any jail that Skillcell can make.`);
}

function checkConfinable([program = "", ...args]: string[]): void {
  checkRunsHere(program);
  const name = programName(program);
  const isLine = SHELL.test(name) ? args.some((word) => /^(?:-\w*c|\/c|-command)$/i.test(word)) : name === "env";
  if (isLine || (/\s/.test(program) && !/^(?:[\\/~.$]|[A-Za-z]:)/.test(program)) || /\s-/.test(program))
    throw unconfinable("It is a shell line, so what it starts is not known. Name the program, and list its arguments.");
}

/** `npx` starts a command of the project's own packages before it looks in a registry, where the name may be a stranger's. */
function projectCommand(launch: Launch | undefined, words: string[], place: Place): string | undefined {
  const typed = launch?.registry === "npm" && launch.command === undefined && words.at(-1 - launch.trailing);
  const path = typed && locate(join("node_modules", ".bin", typed), place);
  return path && isAbsolute(path) && isExecutable(path) ? path : undefined;
}

/** The first word of a plain command, and the permissions that it needs to start. */
function plainProgram(program: string, args: string[], place: Place): { head: string[]; reads: string[] } {
  const isPath = /[\\/]/.test(program);
  const path = isPath ? locate(program, place) : undefined;
  if (isPath ? path === undefined : hasExpansion(place.client, program))
    throw unconfinable("The agent chooses its program, so Skillcell cannot tell which it is.");
  const hasOwnProject = args.some((word) => /^--(?:directory|project|prefix)\b/.test(word));
  const runsFolder = PROJECT_RUNNER.test(programName(program)) ? !hasOwnProject : args[0] === "-m" && place.cwd;
  const isProjects = path && (!isAbsolute(path) || /\/(?:\.?venv|node_modules)\//.test(path) || !/\/bin\//.test(path));
  const reads = [isProjects ? projectOf(path) : undefined, runsFolder ? locate(".", place) : undefined];
  const first = path === undefined ? program : portable(path, place).replace(/^(?![~/]|[A-Za-z]:)/, "./");
  return { head: [first], reads: reads.flatMap((each) => (each ? `fs-read:${portable(each, place)}` : [])) };
}

function localServer(reading: Reading): Reached {
  const { keys, place, env, moved } = reading;
  const words = withoutCmd(wordsOf(keys));
  checkConfinable(words);
  const parsed = parseLauncher(words);
  const trailing = words.slice(words.length - (parsed?.trailing ?? words.length - 1));
  if (parsed?.names[0] === "mcp-remote") return bridgedServer(reading, trailing);
  const own = projectCommand(parsed, words, place);
  const launch = own ? undefined : parsed;
  if (launch && Object.keys(env).some((name) => OWN_REGISTRY.test(name)))
    throw unconfinable("It names a registry of its own, and yours may have another package of that name.");
  const program = programName(words[0] as string);
  const { head, reads } = launch
    ? { head: [program, ...words.slice(1, words.length - trailing.length)], reads: [] }
    : plainProgram(own ?? (words[0] as string), trailing, place);
  const source = launch ? `${launch.registry}:${launch.names[0]}` : `command:${programName(head[0] as string)}`;
  const needs = needsOf(source, { args: launch?.args ?? trailing, env, place });
  const isReadOnly = needs.onlyReads ?? trailing.some((word) => /^--read-?only(?:=true)?$/.test(word));
  const named: string[] = [];
  const settings: Setting[] = [];
  let hasData = false;
  const take = (value: string, name: string, isPath?: boolean): string | undefined => {
    settings.push([name, value]);
    const path = pathIn(value, name, place, isPath);
    const isCode = !launch && PROJECT_RUNNER.test(program) && /^--(?:directory|project|prefix)$/.test(name);
    const isShown = path !== undefined && isSystems(path) && isExecutable(path);
    if (path !== undefined && !isShown)
      named.push(...pathPermissions({ path, value, name }, place, isReadOnly || isCode));
    hasData ||= path !== undefined && !isShown && !isCode && !SCRIPT.test(path);
    named.push(...originsIn(value, place.client));
    return path;
  };
  // `uv run --with <package> server.py` has its script in the place of a command.
  const script = launch?.command?.endsWith(".py") ? take(launch.command, "", true) : undefined;
  const start = script ? head.with(-1, portableValue(head.at(-1) as string, script, place)) : head;
  const args = trailing.map((word, at) => {
    const argument = flagAndValue(word, trailing[at - 1]);
    const { flag, prefix, value } = argument;
    const path = take(value, flag, needs.takesFolders);
    // A URL's query may hold a key.
    const isPath = path !== undefined && !hasUnknownOptions(value);
    const masked = moved.argument(argument, { isPath, isCommand: at === 0 || trailing[at - 1] === "run" });
    return { masked, shared: path && masked === word ? prefix + portableValue(value, path, place) : masked };
  });
  const fixed = { ...needs.environment, ...(!launch && program === "uv" && { UV_NO_SYNC: "1" }) };
  const passed = Object.entries(env).filter(([name]) => name !== "PATH" && !Object.hasOwn(fixed, name));
  for (const [name, value] of passed) take(value, name);
  const variables = [...passed.map(([name]) => name), ...textsIn(keys, "env_vars"), ...Object.keys(moved.values)];
  const folder = place.cwd === undefined ? undefined : portable(place.cwd, place);
  const definition = {
    permissions: [
      ...(needs.permissions ?? []),
      ...reads,
      ...named,
      ...hostPermissions(settings, source),
      ...(folder ? [`fs-read:${folder}`] : []),
      ...variables.map((name) => `env:${name}`),
    ],
    command: [...start, ...args.map(({ shared }) => shared)],
    cwd: folder,
    background: needs.background,
    environment: Object.keys(fixed).length > 0 ? fixed : undefined,
  };
  const seesProject = definition.permissions.includes(`fs-read:${portable(place.project ?? ".", place)}`);
  // A known server with no permission at all is one that found no project to open.
  const isProvided = isKnown(source) && needs.permissions?.length !== 0;
  const lacksFiles = !hasData && !seesProject && !isProvided;
  const masked = withTrailing(
    keys,
    args.map((each) => each.masked),
  );
  return { definition, source, masked, forwarded: [], keptFile: needs.keptFile, lacksFiles };
}

/** Throws an error whose message says why, if the entry cannot be confined. */
export function confinementOf(keys: Keys, given: Place): Confinement {
  if (keys.disabled === true || keys.enabled === false)
    throw unconfinable("It is disabled. Adopt it once you have enabled it.");
  const isRemote = keys.command === undefined && URL_KEYS.some((key) => key in keys);
  if (!isRemote && !wordsOf(keys)[0]) throw unconfinable("It has neither a command nor a URL.");
  const cwd = typeof keys.cwd === "string" && keys.cwd !== "" ? locate(keys.cwd, given) : undefined;
  if (keys.cwd && cwd === undefined)
    throw unconfinable("The agent chooses its working folder, so Skillcell cannot tell which it is.");
  const place = { ...given, cwd };
  const variables = variablesOf(keys, given);
  // An `envFile` is private to this machine, so only its names may shape a definition, which is shared.
  const env = { ...Object.fromEntries(Object.keys(variables.fromFile).map((name) => [name, ""])), ...variables.env };
  const moved = new MovedValues(place.client, Object.keys(env));
  const reached = (isRemote ? remoteServer : localServer)({ keys, place, env, moved });
  const all = new Set(reached.definition.permissions);
  const permissions = [...all].filter(
    (each) => !each.startsWith("fs-read:") || !all.has(each.replace("read", "write")),
  );
  return { ...reached, definition: { ...reached.definition, permissions }, moved: moved.values, ...variables };
}
