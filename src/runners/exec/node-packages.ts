import { lstatSync, mkdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, join, posix } from "node:path";
import { pathToFileURL } from "node:url";
import { SkillcellError } from "../../contract/errors.js";
import { setName } from "../../contract/installation.js";
import { isRecord } from "../../contract/json.js";
import { MB } from "../../contract/units.js";
import { sha256 } from "../../disk/files.js";
import { isExecutable } from "../../disk/find-program.js";
import { isInside, realPath, statOf } from "../../disk/paths.js";
import { isWithin, type NpmSet } from "../../packages/dependencies/declarations.js";
import { installOnce } from "../../packages/dependencies/installer.js";
import { installAvailable } from "../../packages/dependencies/npm-dependencies.js";
import { namesIn } from "../../packages/dependencies/python-environment.js";
import { readVerified } from "../../packages/verified-file.js";
import { findProgram } from "../../sandbox/jail/files/programs.js";
import type { Part, Request } from "./provision-types.js";
import { commandShim, packageRunnerShim, realShim, type Shims, skipInstall } from "./shims.js";

/*
 * Node, Bun and Deno all look for `node_modules` beside a script, and a skill's folder is never written. So the jail shows
 * a copy of that folder, with a link to the installed packages, in the place of the original. Where a jail cannot mount,
 * `NODE_PATH` and a resolve hook lead to the packages instead.
 */

interface Ready {
  set: NpmSet;
  /** The set's `node_modules` folder. */
  modules: string;
}

async function install(dependencies: Record<string, string>, request: Request, notes: string[]) {
  const { skill, facilities, preparation } = request;
  if (Object.keys(dependencies).length === 0) return undefined;
  const { folder, leftOut } = await installAvailable(
    dependencies,
    skill.installation?.dependencies?.[setName(dependencies)],
    facilities.home,
    preparation.cancellation.signal,
    () => preparation.announce("Installing dependencies"),
  );
  notes.push(...leftOut.map((name) => `\`${name}\` is left out: the registry has no version of it that fits.`));
  return folder && join(realPath(folder), "node_modules");
}

/** The `bun` package's install script would copy this file into place. A CPU without AVX2 needs the baseline build. */
function bunBinary(modules: string): string | undefined {
  const isMusl = namesIn("/lib").some((name) => name.startsWith("ld-musl")) && statOf("/etc/alpine-release");
  const builds = namesIn(join(modules, "@oven")).filter(
    (name) => name.includes("musl") === Boolean(isMusl) && !name.includes("android"),
  );
  return builds
    .sort((a, b) => Number(b.endsWith("baseline")) - Number(a.endsWith("baseline")))
    .map((name) => join(modules, "@oven", name, "bin", "bun"))
    .find(isExecutable);
}

/**
 * Lists the commands of an installed package, each with the words that start it. The install creates no `.bin` links.
 */
export function commandsOf(modules: string, name: string, node: string): [string, string[]][] {
  const bun = name === "bun" && bunBinary(modules);
  if (bun) return [["bun", [bun]]];
  const folder = join(modules, name);
  if (!statOf(join(folder, "package.json"))) return [];
  const { bin } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8").replace(/^\uFEFF/, ""));
  const entries = typeof bin === "string" ? [[basename(name), bin]] : Object.entries(isRecord(bin) ? bin : {});
  return entries.flatMap(([command = "", file]): [string, string[]][] => {
    const path = join(folder, String(file));
    return /^\w[\w.-]*$/.test(command) && isInside(folder, path) ? [[command, [node, path]]] : [];
  });
}

/** A copy of the verified files in a folder of the skill, with a `node_modules` link for each set. */
function copyWithLinks(top: string, ready: Ready[], { skill, snapshot, facilities }: Request): Promise<string> {
  const links = ready.filter(({ set }) => isWithin(top, set.path)).map(({ set, modules }) => [set.path, modules]);
  const key = sha256(JSON.stringify([snapshot.digest, top, links])).slice(0, 32);
  return installOnce(join(facilities.home, "dependencies", "views", key), async (staging) => {
    const place = (name: string) => {
      const path = join(staging, posix.relative(top, name));
      mkdirSync(dirname(path), { recursive: true });
      return path;
    };
    for (const [name, hash] of snapshot.files) {
      const source = join(skill.path, name);
      if (!isWithin(top, name)) continue;
      const stats = lstatSync(source);
      if (stats.isSymbolicLink()) symlinkSync(readlinkSync(source), place(name));
      else writeFileSync(place(name), readVerified(source, hash, 2048 * MB), { mode: stats.mode & 0o755 });
    }
    for (const [folder = "", modules = ""] of links) symlinkSync(modules, place(posix.join(folder, "node_modules")));
  });
}

async function mountsFor(ready: Ready[], request: Request): Promise<Part["mounts"]> {
  const { skill, snapshot, facilities } = request;
  const folders = ready.map(({ set }) => set.path);
  const tops = folders.filter(
    (folder) =>
      !folders.some((other) => other !== folder && isWithin(other, folder)) &&
      // A copy would cover the workspace, or an environment that the user made in the skill.
      !isInside(join(skill.path, folder), facilities.workspace) &&
      !(request.showsLocal && snapshot.local?.some((name) => isWithin(folder, name) && !/lock/.test(basename(name)))),
  );
  const copies = tops.map(async (top) => ({
    path: join(skill.path, top),
    source: await copyWithLinks(top, ready, request),
  }));
  // A script outside the skill finds the packages at the root, which is the last place where Node looks.
  return [
    ...(await Promise.all(copies)),
    ...ready.slice(0, 1).map(({ modules }) => ({ path: "/node_modules", source: modules })),
  ];
}

/** `NODE_PATH` does nothing for `import`. This hook tries a script's own set first, and any set as a last resort. */
function resolveHook(ready: Ready[], skillPath: string): string {
  const sets = ready
    .toSorted((a, b) => b.set.path.length - a.set.path.length)
    .map(({ set, modules }) => [
      pathToFileURL(join(skillPath, set.path, "/")).href,
      pathToFileURL(modules).href,
      Object.keys(set.dependencies),
    ]);
  const hook = `const sets = ${JSON.stringify(sets)};
export async function resolve(specifier, context, next) {
  const from = context.parentURL;
  const offering = sets.filter(([, , names]) => names.some((name) => (specifier + "/").startsWith(name + "/")));
  const own = offering.find(([folder]) => from?.startsWith(folder));
  try { return await next(specifier, own ? { ...context, parentURL: own[1] } : context); }
  catch (error) { if (offering.length === 0) throw error; return next(specifier, { ...context, parentURL: offering[0][1] }); }
}`;
  const asUrl = (code: string) => `data:text/javascript;base64,${Buffer.from(code).toString("base64")}`;
  return `--import=${asUrl(`import { register } from "node:module"; register(${JSON.stringify(asUrl(hook))});`)}`;
}

/** The user has run `npm install` in the skill's folder, and the jail shows the result. */
function isPresent({ path, dependencies }: NpmSet, { skill, showsLocal }: Request): boolean {
  const has = (name: string) => statOf(join(skill.path, path, "node_modules", name)) !== undefined;
  return showsLocal && Object.keys(dependencies).every(has);
}

/** The words that start a package that the skill runs with `npx`, by the name that `npx` is given. */
async function fetchedCommand(set: NpmSet, node: string, request: Request, notes: string[]) {
  const [[name = "", range] = []] = Object.entries(set.dependencies);
  const modules = await install(set.dependencies, request, notes);
  const commands = modules ? commandsOf(modules, name, node) : [];
  // npx starts the package's only command, or else the one with the package's name.
  const [, words] = (commands.length === 1 ? commands[0] : commands.find(([each]) => each === basename(name))) ?? [];
  return modules && words ? { spec: range === "latest" ? name : `${name}@${range}`, words, modules } : undefined;
}

/** Installs the selected npm sets and TypeScript runtimes, and makes the shims that start their commands. */
export async function provideNode(request: Request): Promise<Part> {
  const { skill, selection, facilities } = request;
  const program = (name: string) => findProgram(name, facilities.contentCache);
  const node = program("node");
  const [ready, notes, readable]: [Ready[], string[], string[]] = [[], [], [...(node?.needs ?? [])]];
  const commands = new Map<string, string[]>();
  const offer = (modules: string, names: string[]) => {
    for (const [name, words] of names.flatMap((each) => commandsOf(modules, each, node?.path ?? "node")))
      if (!commands.has(name) && name !== "node") commands.set(name, words);
  };
  const fetched = new Map<string, string[]>();
  for (const set of selection.npm) {
    if (!set.fetchedBy && isPresent(set, request)) {
      offer(join(skill.path, set.path, "node_modules"), Object.keys(set.dependencies));
      continue;
    }
    try {
      if (set.fetchedBy) {
        // `npx tsc` means the command of a declared package or of the project, if one has it, and not the package `tsc`.
        const typed = set.path.slice("npm:".length);
        if (commands.has(typed) || isExecutable(join(facilities.workspace, "node_modules", ".bin", typed))) continue;
        const command = await fetchedCommand(set, node?.path ?? "node", request, notes);
        if (command) fetched.set(command.spec, command.words);
        if (command) readable.push(command.modules);
        continue;
      }
      const modules = await install(set.dependencies, request, notes);
      if (modules) ready.push({ set, modules });
      if (modules) offer(modules, Object.keys(set.dependencies));
    } catch (error) {
      const isFatal = !(error instanceof SkillcellError) || ["cancelled", "integrity"].includes(error.code);
      if (isFatal || selection.needed.includes(set)) throw error;
      notes.push(`The packages of \`${set.path}\` are left out. ${error.message}`);
    }
  }
  for (const name of selection.runtimes.filter((each) => !commands.has(each))) {
    const present = program(name);
    const modules = present ? undefined : await install({ [name]: "latest" }, request, notes);
    if (present) commands.set(name, [present.path]);
    if (modules) offer(modules, [name]);
    readable.push(...(present?.needs ?? []), ...(modules ? [modules] : []));
  }
  const shims: Shims = new Map(Array.from(commands, ([name, words]) => [name, commandShim(words)]));
  const env: Record<string, string> = commands.has("bun") ? { DO_NOT_TRACK: "1" } : {};
  if (request.words.some((word) => /\bdeno\b/.test(word))) {
    const deno = program("deno") ?? program((await import("../../sandbox/cell/cell-process.js")).denoBinary());
    if (deno) shims.set("deno", denoShim(deno.path, ready.length > 0));
    readable.push(...(deno?.needs ?? []));
    env.DENO_NO_UPDATE_CHECK = "1";
  }
  const folders = selection.npm.filter(({ fetchedBy }) => !fetchedBy).map(({ path }) => join(skill.path, path));
  if (shims.size + fetched.size > 0)
    for (const name of ["npx", "bunx"]) shims.set(name, packageRunnerShim(name, [...shims.keys()], fetched));
  for (const name of folders.length > 0 ? ["npm", "bun"] : [])
    shims.set(name, `${skipInstall(folders)}\n${shims.get(name) ?? realShim(name)}`);
  if (ready.length === 0) return { shims, readable, env, notes };

  readable.push(...ready.map(({ modules }) => modules));
  env.NODE_PATH = ready.map(({ modules }) => modules).join(delimiter);
  const canMount = ["bubblewrap", "gvisor"].includes((await request.preparation.jail()).backend.name);
  if (canMount) return { shims, readable, env, notes, mounts: await mountsFor(ready, request) };
  return { shims, readable, env: { ...env, NODE_OPTIONS: resolveHook(ready, skill.path) }, notes };
}

/** By default Deno would fetch `npm:` imports into a cache of its own, and write a lock file beside the script. */
function denoShim(deno: string, hasPackages: boolean): string {
  const run = [deno, "run", "--no-lock", "--node-modules-dir=manual"];
  const runs = `case $1 in
  run) shift; ${commandShim(run)} ;;
  -A | --allow-* | *.[jt]s | *.[cm][jt]s | *.[jt]sx) ${commandShim(run)} ;;
esac\n`;
  return `${hasPackages ? runs : ""}${commandShim([deno])}`;
}
