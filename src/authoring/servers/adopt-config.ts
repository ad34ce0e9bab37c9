import { setMaxListeners } from "node:events";
import { homedir } from "node:os";
import { relative } from "node:path";
import { type ErrorCode, SkillcellError } from "../../contract/errors.js";
import type { PinnedTool } from "../../contract/mcp.js";
import { shellWord } from "../../contract/shell-word.js";
import { checkWritable, replaceSettings } from "../../guard/setup.js";
import { listServerTools } from "../../inspect/server-tools.js";
import { checkAdmissible } from "../../install/admission.js";
import { type Candidate, candidatesFrom, discoverIn } from "../../install/candidates.js";
import { checkNothingLost, commit, type InstallChange } from "../../install/commit.js";
import type { Proposal } from "../../install/consent.js";
import { withPins } from "../../install/dependencies.js";
import type { Installer } from "../../install/installer.js";
import { propose } from "../../install/proposal.js";
import { placeholderFor } from "../../install/server-tools.js";
import { isMissing } from "../../packages/dependencies/installer.js";
import { withPython } from "../../packages/dependencies/launchers.js";
import type { AdoptedEntry } from "../../packages/locks/lock-file.js";
import { ToolPins } from "../../policy/tool-pins.js";
import { privateHome } from "../../runners/exec/environment.js";
import { canonical, type Entry, isSamePath, parseConfig, readText, withEntries } from "./config-file.js";
import { type Confinement, confinementOf } from "./definition.js";
import { ownArguments } from "./entry.js";
import { carryMemory } from "./kept-file.js";
import { hasProjects } from "./named-resources.js";
import { type OpenConfig, placeOf, recordedPath, rewritten } from "./plan.js";
import { SkillNames } from "./skill-names.js";

/*
 * Puts the MCP servers of an agent's configuration behind Skillcell:
 *
 * 1. `definition.ts` turns each entry into the definition of a skill, whose packages are then locked.
 * 2. One question shows what each skill could do.
 * 3. Each server is started once, from the store, to list its tools.
 * 4. Those that started are installed like any skill, and only then are their entries rewritten.
 *
 * An entry that fails a step is left as it was, and does not stop the others.
 */

export interface LeftEntry {
  entry: string;
  code: ErrorCode;
  reason: string;
}

export interface AdoptedServer extends Proposal {
  entry: string;
  /** Absent for a remote server that did not answer. */
  tools?: string[];
  notes: string[];
}

export interface ConfigAdoption {
  adopted: AdoptedServer[];
  left: LeftEntry[];
  /** The entries that start Skillcell already. */
  unchanged: string[];
}

interface Planned {
  before: Entry;
  after: Entry;
  record: AdoptedEntry;
  confinement: Confinement;
  candidate: Candidate;
}

type Started = Planned & { tools?: PinnedTool[]; notes: string[] };

const labelOf = ({ path }: Entry): string =>
  path.length > 2 ? `${path.at(-1)} (in ${path[1]})` : (path.at(-1) as string);

/** Returns the result of `work` for each item, and adds to `left` the entries for which it fails. */
async function surviving<Item, Value>(
  items: Item[],
  entryOf: (item: Item) => Entry,
  left: LeftEntry[],
  work: (item: Item) => Promise<Value>,
): Promise<Value[]> {
  const outcomes = await Promise.allSettled(items.map(work));
  return outcomes.flatMap((outcome, at) => {
    if (outcome.status === "fulfilled") return [outcome.value];
    const error: unknown = outcome.reason;
    if (!(error instanceof SkillcellError) || error.code === "cancelled") throw error;
    left.push({ entry: labelOf(entryOf(items[at] as Item)), code: error.code, reason: error.message });
    return [];
  });
}

/** Where the package needs another Python, the definition names that range, so that every machine chooses one in it. */
async function planEntry(installer: Installer, config: OpenConfig, names: SkillNames, before: Entry): Promise<Planned> {
  const { workspace } = installer.host;
  const confinement = confinementOf(before.keys, placeOf(config, before, workspace));
  const { definition } = confinement;
  const name = names.choose({ file: recordedPath(config, workspace), path: before.path }, definition);
  try {
    return await planSkill(installer, config, name, before, confinement);
  } catch (error) {
    const range = isMissing(error) && error.details.python;
    const command = typeof range === "string" && withPython(definition.command ?? [], range);
    if (!command) throw error;
    return planSkill(installer, config, name, before, { ...confinement, definition: { ...definition, command } });
  }
}

async function planSkill(
  installer: Installer,
  config: OpenConfig,
  name: string,
  before: Entry,
  confinement: Confinement,
): Promise<Planned> {
  const { definition, source } = confinement;
  const { entry: after, record } = rewritten(installer, config, before, name, confinement);
  const request = { text: source, source: { type: "mcp", location: source, server: { name, ...definition } } };
  const listing = await discoverIn(installer, request);
  const [generated] = (await candidatesFrom(installer, listing, listing.found)) as [Candidate];
  const installed = installer.state.entry(name);
  // A server that is adopted again keeps its locked packages.
  const dependencies = installed?.digest === generated.entry.digest ? installed.dependencies : undefined;
  const candidate = await withPins(installer, { ...generated, entry: { ...generated.entry, dependencies } });
  await checkAdmissible(installer, candidate);
  return { before, after, record, confinement, candidate };
}

/** One candidate for each skill, whose lock entry has a record of every entry that starts it. */
function candidatesOf({ state }: Installer, planned: Planned[]): Candidate[] {
  return [...new Map(planned.map(({ candidate }) => [candidate.name, candidate])).values()].map((candidate) => {
    const records = planned.filter((each) => each.candidate.name === candidate.name).map(({ record }) => record);
    const earlier = (state.entry(candidate.name)?.adoptedFrom ?? []).filter(
      (old) => !records.some(({ file, path }) => file === old.file && isSamePath(path, old.path)),
    );
    return { ...candidate, entry: { ...candidate.entry, adoptedFrom: [...earlier, ...records] } };
  });
}

const putting = (candidates: Candidate[]): InstallChange[] =>
  candidates.map((candidate) => ({ kind: "put", name: candidate.name, candidate }));

/** An entry's variables as the agent would fill them in. One that only the agent knows gets a placeholder. */
function valuesFor(
  { client, project }: OpenConfig,
  { env, fromFile, moved }: Confinement,
  workspace: string,
): Record<string, string> {
  const known: Record<string, string | undefined> = {
    ...{ workspaceFolder: project ?? workspace, CLAUDE_PROJECT_DIR: project ?? workspace, userHome: homedir() },
    ...process.env,
  };
  const pairs = Object.entries({ ...env, ...moved }).map(([name, written]) => {
    const fill = (expansion: string) => {
      const [, variable = "", fallback] =
        /^\$?\{?(?:env:)?(\w+)(?::-(.*))?\}?$/.exec(expansion.replace(/\}$/, "")) ?? [];
      return known[variable] || (fallback ?? placeholderFor(name, workspace));
    };
    return [name, client.expansion ? written.replace(client.expansion, fill) : written];
  });
  return { ...fromFile, ...Object.fromEntries(pairs) };
}

/** A server that sees an empty project may report success on it, so no error would tell the user. */
function filesNote({ client }: OpenConfig, name: string): string {
  const [files, folder] = hasProjects({ client }) ? ["the project's files", "."] : ["your files", "<folder>"];
  const command = `skillcell approve ${shellWord(name)} --allow fs-read:${folder}`;
  return `it cannot see ${files}. If it works on them, run \`${command}\`, or \`fs-write\` to let it change them`;
}

/** The skill is not installed, so `approve --allow` cannot lift what was blocked. Only its entry can. */
function startFailure({ code, message, details: { blocked } }: SkillcellError): SkillcellError {
  const reason = `It did not start in a jail. ${message}`;
  if (!Array.isArray(blocked) || blocked.length === 0) return new SkillcellError(code, reason);
  const advice = "To allow that, name it in a variable of the entry, and adopt the file again.";
  return new SkillcellError(code, `${reason.replace(/\.$/, "")}. Blocked: ${blocked.join(", ")}. ${advice}`);
}

/** A remote server may need a sign-in or a network that is not there now, so it is adopted whether or not it answers. */
async function start(installer: Installer, config: OpenConfig, planned: Planned): Promise<Started> {
  const { host, dialogue } = installer;
  const { candidate, confinement } = planned;
  const env = valuesFor(config, confinement, host.workspace);
  try {
    const options = { yes: true, env, signal: dialogue.signal };
    return {
      ...planned,
      tools: await listServerTools(host, installer.installPath(candidate.name), options),
      notes: confinement.lacksFiles ? [filesNote(config, candidate.name)] : [],
    };
  } catch (error) {
    if (!(error instanceof SkillcellError) || error.code === "cancelled") throw error;
    const said = [error.message, error.hint].filter(Boolean).join(" ");
    if (confinement.definition.url)
      return { ...planned, notes: [`its tools will be pinned when it first answers. ${said}`] };
    throw startFailure(error);
  }
}

/** Reads the file again, because an agent may have saved it while a person read the question. */
function rewrittenText({ file, client }: OpenConfig, planned: Planned[]): string {
  const now = parseConfig(file, client, readText(file));
  const present = new Set(now.entries.map(canonical));
  const changed = planned.find(({ before }) => !present.has(canonical(before)));
  if (!changed)
    return withEntries(
      now,
      planned.map(({ after }) => after),
    );
  throw new SkillcellError(
    "conflict",
    `The entry \`${labelOf(changed.before)}\` of \`${file}\` was changed while this command ran.`,
    {
      hint: "That file was left as it is. Run the command again.",
      retryable: true,
    },
  );
}

async function carryData(
  installer: Installer,
  { candidate, confinement: { keptFile }, notes }: Started,
): Promise<void> {
  if (keptFile === undefined) return;
  const { home, workspace } = installer.host;
  const { skill } = await (await installer.host.setup()).resolver.resolveAndVerify(
    installer.installPath(candidate.name),
  );
  const copied = carryMemory(keptFile, privateHome(home, skill, workspace));
  if (copied) notes.push(`its memory was copied from ${copied}`);
}

export async function adoptConfig(installer: Installer, config: OpenConfig): Promise<ConfigAdoption> {
  const { host, setup } = installer;
  const { file, entries } = config;
  const left: LeftEntry[] = [];
  const unchanged = entries.filter(({ keys }) => ownArguments(keys)).map(labelOf);
  const names = new SkillNames(
    installer,
    (await setup.catalog.scan()).entries.map(({ name }) => name),
  );
  const others = entries.filter(({ keys }) => !ownArguments(keys));
  if (others.length > 0) checkWritable({ file, text: config.text });
  // All the entries are worked on at once, and each listens for the same cancellation.
  if (installer.dialogue.signal) setMaxListeners(0, installer.dialogue.signal);
  const planned = await surviving(
    others,
    (entry) => entry,
    left,
    (entry) => planEntry(installer, config, names, entry),
  );
  if (planned.length === 0) return { adopted: [], left, unchanged };

  rewrittenText(config, planned);
  await checkNothingLost(installer, putting(candidatesOf(installer, planned)));
  const shown = config.scope === "workspace" ? relative(process.cwd(), file) : file;
  const {
    proposals,
    approvals = [],
    screenings = [],
  } = await propose(installer, candidatesOf(installer, planned), false, {
    heading: `To confine the MCP servers of ${shown}:`,
    notes: left.map(({ entry, reason }) => `${entry} is left as it is. ${reason}`),
    question: "Approve them, and rewrite their entries?",
  });
  const started = await surviving(
    planned,
    ({ before }) => before,
    left,
    (each) => start(installer, config, each),
  );
  if (started.length === 0) return { adopted: [], left, unchanged };

  const isStarted = (name: string) => started.some(({ candidate }) => candidate.name === name);
  const toolPins = started.flatMap(({ candidate: { name, entry }, tools }): [string, PinnedTool[]][] => {
    // A server that is adopted again keeps its pins, so that a changed tool still waits for approval.
    const isPinned =
      installer.state.entry(name)?.digest === entry.digest &&
      new ToolPins(host.home, installer.installPath(name)).read();
    return tools && !isPinned ? [[name, tools]] : [];
  });
  await commit(installer, {
    changes: putting(candidatesOf(installer, started)),
    approvals: approvals.filter(([name]) => isStarted(name)),
    screenings: screenings.filter(({ name }) => isStarted(name)),
    toolPins,
  });
  for (const each of started) await carryData(installer, each);
  replaceSettings(file, rewrittenText(config, started));
  const adopted = started.map(({ before, candidate, tools, notes }) => ({
    entry: labelOf(before),
    ...(proposals.find(({ name }) => name === candidate.name) as Proposal),
    tools: tools?.map(({ name }) => name),
    notes,
  }));
  return { adopted, left, unchanged };
}
