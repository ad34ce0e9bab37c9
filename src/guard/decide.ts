import { basename, join } from "node:path";
import { shellWord } from "../contract/shell-word.js";
import { findOnPath } from "../disk/find-program.js";
import { isInside, realPath } from "../disk/paths.js";
import type { Adapter, AgentSession, CommandRule, Rules, RuleVerdict, ShellCall } from "./agents/adapter.js";
import { ADAPTERS } from "./agents/adapters.js";
import { wrapperCall } from "./launchers.js";
import { analyseLine } from "./line/analyse.js";
import { literalCommands } from "./line/as-written.js";
import type { LineFacts } from "./line/commands.js";
import { SkillFolders } from "./line/skill-folders.js";
import { EVERYWHERE, type GuardPlaces, readCoverage, WRAPPER_NAME } from "./places.js";
import { readText } from "./reading.js";
import {
  BARE_WRAPPER,
  readTicket,
  steeringVariables,
  storeTicket,
  type Ticket,
  unwrap,
  wrapperLine,
} from "./ticket.js";

const PASS: RuleVerdict = { kind: "pass" };
const deny = (reason: string): RuleVerdict => ({ kind: "deny", reason: `skillcell: ${reason}` });

/** Gives the verdict on one request of an agent. */
export async function decide(agent: Adapter, request: unknown, places: GuardPlaces): Promise<RuleVerdict> {
  const given = agent.read(request);
  if (!given) return PASS;
  // A line that is already wrapped is judged by what it holds, so it is never wrapped twice, and an old ticket gives no rights.
  const wrapped = unwrap(places, given.command);
  const call = { ...given, command: wrapped?.line ?? given.command };
  let known: AgentSession | undefined;
  const session = () => (known ??= agent.session(request));
  const folders = ADAPTERS.map((each) => each.folder());
  const facts = analyseLine(call, {
    skills: new SkillFolders(folders, call.cwd, () => session().project),
    env: process.env,
    home: places.home,
    agentFolders: folders,
    guardFiles: () => ADAPTERS.flatMap((each) => each.edits(places).map(({ file }) => file)),
  });
  if (facts.callsWrapper)
    return deny(`Only the guard may call \`${WRAPPER_NAME}\`. Run the skill's command as its instructions give it.`);
  const isOfConcern = facts.skills.size > 0 || facts.needsPerson !== undefined;
  const workspace = isOfConcern ? await guardedWorkspace(places, agent, session(), call, facts) : undefined;
  if (workspace === undefined)
    return wrapped ? deny(`This line needs no \`${WRAPPER_NAME}\`. Run the command itself.`) : PASS;
  if (facts.needsPerson) {
    const reason = `Only a person may ${facts.needsPerson}.`;
    return session().canAsk && facts.skills.size === 0 && !wrapped
      ? { kind: "ask", reason: `skillcell: ${reason}` }
      : deny(`${reason} Ask the user to run that in their own terminal, and do not try another way.`);
  }
  if (facts.skills.size > 1) {
    const names = [...facts.skills.keys()].map((folder) => `\`${basename(folder)}\``);
    return deny(
      `This line would run the code of ${names.length} skills (${names.slice(0, 5).join(", ")}), and each has its own grant. ` +
        "Run each skill's part as a command of its own, and pass data between them in a file in the project.",
    );
  }
  return reroute({ agent, request, places, call, facts, workspace, session: session(), earlier: wrapped?.id });
}

/**
 * The workspace that a skill's code may run in, or `undefined` where the guard is not set up. It follows from where the user
 * started the agent. If it followed the command's folder, a model could point a skill that is approved everywhere at any folder.
 */
async function guardedWorkspace(
  places: GuardPlaces,
  agent: Adapter,
  session: AgentSession,
  call: ShellCall,
  { skills }: LineFacts,
): Promise<string | undefined> {
  const coverage = readCoverage(places);
  const guarded = coverage ? (coverage[agent.name] ?? []) : [EVERYWHERE];
  const [project, cwd] = [realPath(session.project), realPath(call.cwd)];
  const named = guarded.filter((each) => each !== EVERYWHERE).sort((a, b) => b.length - a.length);
  // An agent that was started above a guarded workspace may have moved into it.
  const entered = named.find((each) => isInside(project, each) && isInside(each, cwd));
  const isCovered =
    guarded.includes(EVERYWHERE) ||
    named.some(
      (each) => isInside(project, each) || [project, cwd, ...skills.keys()].some((path) => isInside(each, path)),
    );
  return entered ?? (isCovered ? (await import("../catalog/workspace.js")).findWorkspace(project) : undefined);
}

interface Rerouting {
  agent: Adapter;
  request: unknown;
  places: GuardPlaces;
  call: ShellCall;
  facts: LineFacts;
  workspace: string;
  session: AgentSession;
  /** The id of the ticket that the line came with. */
  earlier: string | undefined;
}

/** The strictest of the user's rules that decides one of the commands. */
function strictest(rules: CommandRule[], commands: string[]): CommandRule | undefined {
  const deciding = commands.flatMap((command) => rules.find(({ matches }) => matches(command)) ?? []);
  return deciding.find(({ decision }) => decision === "deny") ?? deciding.find(({ decision }) => decision === "ask");
}

/** Whether the user's rules allow each command of a line. A `cd` needs no rule, since the jail decides where it can lead. */
function isAllowedAsWritten({ commands: rules, allowsAll }: Rules, line: string): boolean {
  const allowing = rules.filter(({ decision }) => decision === "allow");
  const commands = allowsAll || allowing.length > 0 ? literalCommands(line) : undefined;
  const isAllowed = (command: string) => command.startsWith("cd ") || allowing.some(({ matches }) => matches(command));
  return commands !== undefined && (allowsAll === true || commands.every(isAllowed));
}

function wrapperFor({ prefersBareName }: Adapter, places: GuardPlaces): string {
  const { wrapper, home } = places;
  const named = prefersBareName && findOnPath("skillcell");
  const isSame =
    named &&
    readText(wrapper)?.includes(` ${shellWord(realPath(named))} `) &&
    realPath(process.env.SKILLCELL_HOME || join(process.env.HOME ?? "", ".skillcell")) === home;
  return isSame ? BARE_WRAPPER : wrapperCall(places).map(shellWord).join(" ");
}

async function reroute({
  agent,
  request,
  places,
  call,
  facts,
  workspace,
  session,
  earlier,
}: Rerouting): Promise<RuleVerdict> {
  const [[skill, aliases]] = [...facts.skills] as [[string, Set<string>]];
  const rules = await agent.rules(session, request);
  const rule = strictest(rules.commands, facts.commands);
  if (rule?.decision === "deny") return deny(`The user's rule \`${rule.text}\` in ${agent.title} denies this command.`);
  const program = wrapperFor(agent, places);
  const onWrapper = strictest(rules.commands, [`${program} run`]);
  if (onWrapper?.decision === "deny") {
    return deny(
      `This command must run through the guard's wrapper, which the user's rule \`${onWrapper.text}\` in ${agent.title} denies. ` +
        `Ask the user to allow \`${program} run *\` there.`,
    );
  }
  const asksAnyway = !agent.asksByVerb && onWrapper !== undefined;
  const mustAsk = (rule !== undefined && !asksAnyway) || session.asksAlways === true;
  const asking = `The user's rule \`${rule?.text}\` in ${agent.title} asks before this command.`;
  if (mustAsk && !session.canAsk && !agent.asksByVerb)
    return deny(
      `${asking} The guard cannot ask here, so ask the user to run it with \`skillcell exec\`, or to change that rule.`,
    );
  const ticket: Ticket = {
    ...{ verb: mustAsk && agent.asksByVerb ? "ask" : "run", line: call.command, skill, aliases: [...aliases] },
    ...{ workspace, cwd: call.cwd, isReadOnly: session.isReadOnly === true, fileRules: rules.files ?? [] },
    variables: { ...steeringVariables(process.env), ...(rules.temporaryFolder && { TMPDIR: rules.temporaryFolder }) },
  };
  const isStillGood = earlier !== undefined && JSON.stringify(readTicket(places, earlier)) === JSON.stringify(ticket);
  const command = wrapperLine(program, ticket, isStillGood ? earlier : storeTicket(places, ticket));
  if (mustAsk && !agent.asksByVerb) return { kind: "ask", reason: `skillcell: ${asking}`, command };
  const isAllowed = !rule && !onWrapper && isAllowedAsWritten(rules, call.command);
  return command === agent.read(request)?.command && !isAllowed ? PASS : { kind: "reroute", command, isAllowed };
}
