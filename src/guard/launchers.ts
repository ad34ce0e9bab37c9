import { shellWord } from "../contract/shell-word.js";
import type { GuardPlaces } from "./places.js";

/*
 * The shell code that starts the hook and the wrapper. An agent's settings name only these scripts, so they stay the same when
 * Node or Skillcell moves. That matters because Codex stops trusting a hook whose settings have changed.
 */

/** Most agents run a command whose hook has timed out, so our own limit must come well before theirs. */
export const OWN_LIMIT_SECONDS = 20;
export const AGENT_LIMIT_SECONDS = 120;

/** What a broken guard still blocks, as an extended regular expression for the agent's whole request. */
export const RISKY =
  "(\\.(agents|claude|codex|gemini|cursor|copilot|github)|opencode|config/agents)/(skill|plugins|extensions|installed-plugins)" +
  // Other agents' folders, and one that a variable such as `CLAUDE_CONFIG_DIR` names.
  "|(\\.[A-Za-z0-9_-]+|\\.config/[A-Za-z0-9_-]+|etc/codex|share/skillcell)/skills?/" +
  "|skillcell(\\.cjs)? |skillcell-exec";
/** A broken guard lets a lone `cd` pass, or an agent whose working folder is a skill's could never leave it. */
const LONE_CD = '"command": ?"cd [^;&|$`<>()\\\\"]*"';

export const BROKEN =
  "skillcell: The guard that confines skills is not working, so this command was blocked. " +
  "Ask the user to run `skillcell guard` to repair it, or `skillcell guard --remove` to remove it. " +
  "If Skillcell is uninstalled, they can delete the entry that names skillcell-hook from the settings of this agent.";

/** The variables that make Node load other code, or write files, before any of ours runs. */
const NODE_VARIABLES =
  "NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NODE_ICU_DATA NODE_V8_COVERAGE NODE_COMPILE_CACHE NODE_REDIRECT_WARNINGS " +
  "OPENSSL_CONF OPENSSL_MODULES OPENSSL_ENGINES ESBUILD_BINARY_PATH";

/** The absolute paths that the scripts run. `timeout` is the coreutils program, where the machine has it. */
export interface Programs {
  node: string;
  hook: string;
  command: string;
  timeout: string | undefined;
}

/**
 * The line for an agent's settings. It holds the fallback itself, so that it works when the home folder is gone too.
 * `passing` and `blocking` are the answers to print, for an agent that needs more than an exit status.
 */
export function hookLine(
  { hook }: GuardPlaces,
  agent: string,
  { passing, blocking }: { passing?: object; blocking?: object } = {},
): string {
  return [
    `skillcell_agent=${agent}`,
    "skillcell_request=$(cat)",
    `[ -r ${shellWord(hook)} ] && command . ${shellWord(hook)}`,
    `skillcell_has() { printf %s "$skillcell_request" | grep -Eq "$@"; }`,
    `if skillcell_has '${RISKY}' && ! skillcell_has '${LONE_CD}'`,
    blocking ? `then echo '${JSON.stringify(blocking)}'; exit 0` : `then echo '${BROKEN}' >&2; exit 2`,
    "fi",
    ...(passing ? [`echo '${JSON.stringify(passing)}'`] : []),
  ].join("; ");
}

/** For an agent that gives the line to the user's login shell, which may not be a POSIX one. */
export const inPosixShell = (line: string): string => `/bin/sh -c ${shellWord(line)}`;

/** The hook's line reads this script into its own shell, and goes on to its fallback unless the script exits. */
export function hookScript({ home }: GuardPlaces, { node, hook, timeout }: Programs): string {
  const start = `${shellWord(node)} ${shellWord(hook)} "$skillcell_agent" ${shellWord(home)}`;
  const request = "<<END\n$skillcell_request\nEND";
  const limited = timeout
    ? `${shellWord(timeout)} --foreground -s KILL ${OWN_LIMIT_SECONDS} ${start} ${request}\n[ $? = 0 ] && exit 0`
    : `${start} ${request.replace("\n", " &\n")}
skillcell_job=$!
(trap 'kill $!; exit' TERM; sleep ${OWN_LIMIT_SECONDS} & wait $!; kill -9 $skillcell_job) >/dev/null 2>&1 &
wait $skillcell_job && skillcell_job=
kill $! 2>/dev/null
[ -z "$skillcell_job" ] && exit 0`;
  return `# Written by \`skillcell guard\`. An agent's hook reads this before each shell command.
[ -x ${shellWord(node)} ] && [ -r ${shellWord(hook)} ] || return 0
export SKILLCELL_AGENT_NODE_PATH="$NODE_PATH" SKILLCELL_AGENT_NODE_EXTRA_CA_CERTS="$NODE_EXTRA_CA_CERTS"
unset ${NODE_VARIABLES}
${limited}
`;
}

/** The words that start the wrapper. Agents match no rule against a program whose name needs quotes, as one with a space does. */
export function wrapperCall({ wrapper }: GuardPlaces): string[] {
  return shellWord(wrapper) === wrapper ? [wrapper] : ["/bin/sh", wrapper];
}

export function wrapperScript({ home }: GuardPlaces, { node, command }: Programs): string {
  return `#!/bin/sh
# Written by \`skillcell guard\`. It runs, in a jail, a line that the hook has rerouted.
unset ${NODE_VARIABLES}
export SKILLCELL_HOME=${shellWord(home)}
exec ${shellWord(node)} ${shellWord(command)} rerouted "$@"
`;
}
