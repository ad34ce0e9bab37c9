import { randomUUID } from "node:crypto";
import { accessSync, chmodSync, constants, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { newerFormat, SkillcellError, systemCode } from "../contract/errors.js";
import { reasonOf } from "../disk/files.js";
import { findOnPath, isExecutable } from "../disk/find-program.js";
import { builtFile } from "../disk/installation.js";
import { exclusively } from "../disk/mutex.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import type { Adapter } from "./agents/adapter.js";
import { ADAPTERS } from "./agents/adapters.js";
import { hookScript, type Programs, wrapperScript } from "./launchers.js";
import {
  type Coverage,
  EVERYWHERE,
  formatCoverage,
  type GuardPlaces,
  guardPlaces,
  hasNewerCoverage,
  readCoverage,
} from "./places.js";
import { withItem, withoutItem } from "./settings-file.js";

/*
 * Sets the guard up and removes it. The hook always goes into the user's own settings, never into the project's: those are
 * often committed, and the hook names paths of this machine. The coverage file in the home folder says where it acts.
 */

export interface GuardRequest {
  home: string;
  agents: Adapter[];
  /** The real path of a workspace, or `EVERYWHERE`. */
  where: string;
  isRemoval?: boolean;
}

export interface SettingsChange {
  file: string;
  /** The new content, or `undefined` to delete the file. */
  text: string | undefined;
  /** The agent whose settings these are. Files in the home folder have none. */
  agent?: Adapter;
}

function contentOf(file: string): string | undefined {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    if (systemCode(error) === "ENOENT") return undefined;
    throw new SkillcellError("unavailable", `Cannot read \`${file}\`: ${reasonOf(error)}.`);
  }
}

/** The changes that would put the hook into an agent's settings, or with `isWanted` false take it out. */
export function settingsChanges(agent: Adapter, places: GuardPlaces, isWanted: boolean): SettingsChange[] {
  const texts = new Map<string, string | undefined>();
  for (const edit of agent.edits(places)) {
    const { file } = edit;
    if ("text" in edit) {
      texts.set(file, isWanted ? edit.text : undefined);
      continue;
    }
    const before = texts.has(file) ? texts.get(file) : contentOf(file);
    const fresh = `${JSON.stringify(edit.fresh ?? {}, null, 2)}\n`;
    if (isWanted) texts.set(file, withItem(file, before?.trim() ? before : fresh, edit.list, edit.item));
    else if (before?.trim()) {
      const after = withoutItem(file, before, edit.list);
      const isBlank = after !== before && after.replace(/\s/g, "") === fresh.replace(/\s/g, "");
      texts.set(file, isBlank && realPath(file) === file ? undefined : after);
    }
  }
  return [...texts].flatMap(([file, text]) => (text === contentOf(file) ? [] : [{ file, text, agent }]));
}

/** The agents that this user seems to have, by their folders of settings. */
export function presentAgents(): Adapter[] {
  return ADAPTERS.filter((agent) => statOf(agent.folder())?.isDirectory());
}

function hasHook(agent: Adapter, places: GuardPlaces): boolean {
  return agent.edits(places).some(({ file }) => statOf(file)?.isFile() && contentOf(file)?.includes(places.hook));
}

/** If the coverage file is lost, the hook acts everywhere, so that is what holds for each agent that has the hook. */
export function coverageOf(places: GuardPlaces): Coverage {
  const hooked = () => ADAPTERS.filter((agent) => hasHook(agent, places));
  return readCoverage(places) ?? Object.fromEntries(hooked().map(({ name }) => [name, [EVERYWHERE]]));
}

export function covers(guarded: string[] | undefined, workspace: string): boolean {
  return guarded?.some((each) => each === EVERYWHERE || isInside(each, workspace)) === true;
}

export function isGuarded(home: string, { name }: Adapter, where: string): boolean {
  return covers(coverageOf(guardPlaces(home))[name], where);
}

function newCoverage(places: GuardPlaces, { agents, where, isRemoval }: GuardRequest): Coverage {
  const coverage = coverageOf(places);
  for (const { name } of agents) {
    const before = coverage[name] ?? [];
    // A guard that was set up for every project, or for a folder above, cannot be removed from this project alone.
    const after = isRemoval
      ? before.filter((each) => where !== EVERYWHERE && !covers([each], where))
      : [...new Set([...before, where])];
    if (after.length > 0) coverage[name] = after;
    else delete coverage[name];
  }
  return coverage;
}

function programs(): Programs {
  const timeout = process.platform === "linux" ? findOnPath("timeout", ["/usr/bin", "/bin"]) : undefined;
  return {
    node: process.execPath,
    hook: builtFile("hook.cjs"),
    command: builtFile("skillcell.cjs"),
    // BusyBox's `timeout` takes other flags.
    timeout: timeout && !realPath(timeout).endsWith("busybox") ? timeout : undefined,
  };
}

/** A rename would replace a read-only file, and a read-only folder would stop the work halfway. So both are refused at the start. */
export function checkWritable({ file, text }: SettingsChange): void {
  const real = text === undefined ? file : realPath(file);
  let folder = dirname(real);
  while (!statOf(folder)) folder = dirname(folder);
  const refuse = (reason: string) =>
    new SkillcellError("unavailable", `Cannot write \`${file}\`: ${reason}.`, {
      hint: "Nothing was changed. Make it writable, and try again.",
    });
  if (((statOf(real)?.mode ?? 0o200) & 0o200) === 0) throw refuse("it is read-only");
  try {
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw refuse(reasonOf(error));
  }
}

/** What a request would change, in an order that never leaves an agent's settings naming a missing script. */
export function planGuard(request: GuardRequest): SettingsChange[] {
  if (process.platform === "win32")
    throw new SkillcellError("unavailable", "The guard needs a POSIX shell, which Windows does not have.", {
      hint: "Run the agent and Skillcell under WSL.",
    });
  const places = guardPlaces(request.home);
  if (hasNewerCoverage(places)) throw newerFormat(places.coverage);
  const coverage = newCoverage(places, request);
  const isUsed = Object.keys(coverage).length > 0;
  const own = [
    { file: places.hook, text: hookScript(places, programs()) },
    { file: places.wrapper, text: wrapperScript(places, programs()) },
    { file: places.coverage, text: formatCoverage(coverage) },
  ]
    .map(({ file, text }) => ({ file, text: isUsed ? text : undefined }))
    .filter(({ file, text }) => text !== contentOf(file) || (text && file === places.wrapper && !isExecutable(file)));
  const settings = request.agents.flatMap((agent) => settingsChanges(agent, places, agent.name in coverage));
  for (const change of settings) checkWritable(change);
  return request.isRemoval ? [...settings, ...own] : [...own, ...settings];
}

/** Replaces a file in one step. A link, as a manager of dotfiles makes, stays a link, and by default the file keeps its mode. */
export function replaceSettings(file: string, text: string | undefined, mode?: number): void {
  const real = realPath(file);
  const temporary = `${real}.${randomUUID()}.tmp`;
  try {
    if (text === undefined) {
      rmSync(file, { force: true });
      return;
    }
    mkdirSync(dirname(real), { recursive: true, mode: 0o700 });
    try {
      writeFileSync(temporary, text, { flag: "wx", mode: 0o600 });
      chmodSync(temporary, mode ?? statOf(real)?.mode ?? 0o600);
      renameSync(temporary, real);
    } finally {
      rmSync(temporary, { force: true });
    }
  } catch (error) {
    throw new SkillcellError("unavailable", `Cannot write \`${file}\`: ${reasonOf(error)}.`, {
      hint: "Make it writable, and run the command again.",
    });
  }
}

/** Plans again under a lock, because an agent may have changed its settings while a person read the question. */
export function applyGuard(request: GuardRequest): Promise<SettingsChange[]> {
  return exclusively(join(request.home, "guard-lock"), () => {
    const changes = planGuard(request);
    for (const { file, text, agent } of changes)
      replaceSettings(file, text, agent ? undefined : text?.startsWith("#!") ? 0o700 : 0o600);
    const { coverage, tickets } = guardPlaces(request.home);
    if (!statOf(coverage)) rmSync(dirname(tickets), { recursive: true, force: true });
    return changes;
  });
}

/** For the question: each of the agents' files by its name, and the guard's own folder. */
export function changesInWords(changes: SettingsChange[]): string[] {
  const lines = changes.map(({ file, text, agent }) =>
    agent
      ? `${text === undefined ? "delete" : statOf(file) ? "change" : "create"} ${file}, for ${agent.title}`
      : `update the guard's own files in ${dirname(file)}`,
  );
  return [...new Set(lines)];
}

export interface GuardOutcome {
  isRemoval: boolean;
  agents: {
    agent: string;
    title: string;
    workspaces: string[];
    guarded: boolean;
    files: string[];
    nextStep?: string;
  }[];
}

export function outcomeOf(
  { home, agents, where, isRemoval = false }: GuardRequest,
  changes: SettingsChange[],
): GuardOutcome {
  const coverage = coverageOf(guardPlaces(home));
  const outcomes = agents.map((adapter) => {
    const { name: agent, title, nextStep } = adapter;
    const files = changes.filter((change) => change.agent === adapter).map(({ file }) => file);
    const workspaces = coverage[agent] ?? [];
    return {
      agent,
      title,
      workspaces,
      guarded: covers(workspaces, where),
      files,
      ...(files.length > 0 && !isRemoval && { nextStep }),
    };
  });
  return { isRemoval, agents: outcomes.filter(({ files, workspaces }) => files.length + workspaces.length > 0) };
}

export function outcomeInWords({ isRemoval, agents }: GuardOutcome): string[] {
  if (isRemoval && agents.length === 0) return ["There was no guard to remove."];
  return agents.flatMap(({ title, workspaces, files, nextStep }) => {
    const where = workspaces.includes(EVERYWHERE) ? "every project" : "this workspace";
    const left = workspaces.length > 0 ? ` here. It stays in ${workspaces.join(", ")}, until you add \`-g\`` : "";
    const heading = isRemoval ? `Removed the guard from ${title}${left}` : `Guarded ${title} in ${where}`;
    return [heading, ...files.map((file) => `  changed ${file}`), ...(nextStep ? [`  ${nextStep}`] : [])];
  });
}
