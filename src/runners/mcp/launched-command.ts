import { basename, join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { listOf } from "../../contract/nearest.js";
import { absolutePath, realPath, statOf } from "../../disk/paths.js";
import {
  type Launch,
  launchSetName,
  type NpmLaunch,
  type PythonLaunch,
} from "../../packages/dependencies/launchers.js";
import { namesIn } from "../../packages/dependencies/python-environment.js";
import { findProgram, shebangOf } from "../../sandbox/jail/files/programs.js";
import type { Provision } from "../exec/provision-types.js";
import { needProgram } from "../process/launcher.js";
import type { Facilities, Preparation, Subject } from "../runner.js";

/* Does the work of `npx` or `uvx`: installs the packages once, at their locked versions, and finds the file to start. */

/** The words that start a server, and what its jail needs for them. */
export interface ServerCommand {
  words: string[];
  provision: Provision;
}

interface Context {
  subject: Subject;
  facilities: Facilities;
  preparation: Preparation;
}

function noCommand({ names, command }: Launch, offered: string[]): SkillcellError {
  const wanted = command === undefined ? "no single command to start" : `no command \`${command}\``;
  return new SkillcellError("requirement_missing", `The package \`${names[0]}\` has ${wanted}.`, {
    hint: offered.length > 0 ? `Its commands are ${listOf(offered)}.` : undefined,
  });
}

async function fromNpm(launch: NpmLaunch, { subject, facilities, preparation }: Context): Promise<ServerCommand> {
  const [{ installAvailable }, { commandsOf }] = await Promise.all([
    import("../../packages/dependencies/npm-dependencies.js"),
    import("../exec/node-packages.js"),
  ]);
  const { folder, leftOut } = await installAvailable(
    launch.dependencies,
    subject.skill.installation?.dependencies?.[launchSetName(launch)],
    facilities.home,
    preparation.cancellation.signal,
    () => preparation.announce("Installing dependencies"),
  );
  if (folder === undefined || leftOut.length > 0)
    throw new SkillcellError("requirement_missing", `The registry has no version of ${listOf(leftOut)} that fits.`);
  const modules = join(realPath(folder), "node_modules");
  const commands = new Map(launch.names.toReversed().flatMap((name) => commandsOf(modules, name, "node")));
  const files = new Set([...commands.values()].map((words) => words.at(-1)));
  // npx starts the command that the line names, or else the package's only one, or else the one with the package's name.
  const file =
    launch.command === undefined && files.size === 1
      ? [...files][0]
      : commands.get(launch.command ?? basename(launch.names[0]))?.at(-1);
  if (file === undefined || !statOf(file)?.isFile()) throw noCommand(launch, [...commands.keys()]);
  const [interpreter, ...options] = shebangOf(file) ?? (/\.[cm]?js$/.test(file) ? ["node"] : []);
  const program =
    interpreter === undefined ? undefined : needProgram(basename(interpreter), subject, facilities.contentCache);
  return {
    words: [...(program ? [program.path, ...options] : []), file, ...launch.args],
    provision: { env: {}, bins: [], readable: [modules, ...(program?.needs ?? [])], mounts: [] },
  };
}

async function fromPypi(launch: PythonLaunch, { subject, facilities, preparation }: Context): Promise<ServerCommand> {
  const [{ installAlone }, { serverInterpreter }] = await Promise.all([
    import("../../packages/dependencies/python-dependencies.js"),
    import("../exec/interpreters.js"),
  ]);
  const python = await serverInterpreter(launch.python, facilities.contentCache);
  const installed = await installAlone(
    launch.requirements,
    subject.skill.installation?.dependencies?.[launchSetName(launch)],
    { python, home: facilities.home, signal: preparation.cancellation.signal, prereleases: launch.prereleases },
    () => preparation.announce("Installing dependencies"),
  );
  const folder = realPath(installed);
  const startOf = (command: string): string[] => {
    if (/^python[\d.]*$/.test(command)) return [python.path];
    if (command.endsWith(".py")) return [python.path, command];
    const offered = namesIn(join(folder, "bin"));
    const name = [command, command.replaceAll("_", "-").toLowerCase()].find((each) => offered.includes(each));
    if (name === undefined) throw noCommand(launch, offered);
    const file = join(folder, "bin", name);
    // pip starts a script through `sh` where the interpreter's path is long or has a space. It is Python all the same.
    return shebangOf(file) ? [python.path, file] : [file];
  };
  const needs = findProgram(python.path, facilities.contentCache)?.needs ?? [];
  // Where it finds Node, the fetch server runs `npm install` in its own read-only folder for every page. Without, it uses Python.
  const hidesNode = launch.names[0] === "mcp-server-fetch";
  const bins = hidesNode
    ? [await (await import("../exec/provision.js")).writeShims(new Map([["node", "exit 1"]]), facilities.home)]
    : [];
  return {
    words: [...startOf(launch.command), ...launch.args],
    provision: { env: { PYTHONPATH: folder }, bins, readable: [folder, ...bins, ...needs], mounts: [] },
  };
}

export async function launchedCommand(launch: Launch, context: Context): Promise<ServerCommand> {
  if (launch.registry === "pypi") return fromPypi(launch, context);
  const { words, provision } = await fromNpm(launch, context);
  if (launch.names[0] !== "@playwright/mcp") return { words, provision };
  const granted = context.subject.action.permissions.flatMap(({ kind, target }) =>
    kind === "env" && target ? target : [],
  );
  const { env, readable } = (await import("./playwright.js")).browserFor(launch.args, granted);
  // The server saves in the jail's own `/tmp`, where no agent can read, if it cannot write all of its working folder.
  const output = context.subject.action.permissions.find(
    ({ kind, target = "" }) => kind === "fs-write" && basename(target) === ".playwright-mcp",
  );
  if (output?.target) env.PLAYWRIGHT_MCP_OUTPUT_DIR = absolutePath(context.facilities.workspace, output.target);
  return { words, provision: { ...provision, env, readable: [...provision.readable, ...readable] } };
}
