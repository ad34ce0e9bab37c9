import { dataLimitKb } from "../../processes.js";
import type { JailSpec } from "./backend.js";

/** Printed on standard error when the jail is ready. The shell then waits for a line before it starts the program. */
export const STARTED = "\x01";
/** On standard error: the program has ended, and the shell's `times` follow. */
export const ENDED = "\x02\x02";

const RUN = '"$@" 3<&-; status=$?';
/** The program's own streams are descriptors 4 to 6. The subshell keeps this shell's remarks, such as "Killed", off them. */
const RUN_APART = '(exec "$@" <&4 >&5 2>&6 3<&- 4<&- 5>&- 6>&-); status=$?';

/**
 * The first process of every jail: a shell that sets limits, runs the program, and reaps what that leaves.
 * The loader's variables are kept from the shell itself, so that no code of the skill's runs before the limits.
 */
export function initCommand(
  { command, env, memory, hasStreamsApart }: JailSpec,
  before = "",
): { command: string[]; env: Record<string, string> } {
  const data = dataLimitKb(memory);
  const script = [
    "ulimit -c 0",
    process.platform === "linux" && `ulimit -d ${data} 2>/dev/null || [ "$(ulimit -d)" -le ${data} ] || exit 70`,
    before,
    "printf '\\001' >&2; read _ || exit 70",
    hasStreamsApart ? RUN_APART : RUN,
    "{ printf '\\002\\002'; times; } >&2",
    // The host first looks for processes that the program left running.
    hasStreamsApart && "read _",
    "exit $status",
  ];
  const entries = Object.entries(env);
  const isLoaders = ([name]: [string, string]) => /^(?:LD_|DYLD_|GCONV_PATH|BASH|SHELLOPTS|ENV$|IFS$|PS4$)/.test(name);
  const late = entries.filter(isLoaders).map((pair) => pair.join("="));
  return {
    command: [
      "/bin/sh",
      "-c",
      script.filter(Boolean).join("\n"),
      "skillcell",
      ...(late.length > 0 ? ["/usr/bin/env", ...late] : []),
      ...command,
    ],
    env: Object.fromEntries(entries.filter((entry) => !isLoaders(entry))),
  };
}

/** Wraps a sandbox that could outlive the host. This shell kills its process group when descriptor 3 closes. */
export const PARENT_SCRIPT = '(read _ <&3; kill -9 0) </dev/null >/dev/null 2>&1 4<&- 5>&- 6>&- &\n"$@" 3<&-';
