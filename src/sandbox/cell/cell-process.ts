import { type ChildProcess, type IOType, spawn } from "node:child_process";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { dirname, join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { DEFAULT_LIMITS } from "../../contract/limits.js";
import { KB, MB } from "../../contract/units.js";
import { builtFile, defaultHome } from "../../disk/installation.js";
import { spawnApart } from "../inherited.js";
import { dataLimitKb, killQuietly } from "../processes.js";
import { userTimeZone } from "../time-zone.js";
import { knownOuterJail, type OuterJail, outerJailCommand } from "./outer-jail.js";

const DENO_FLAGS = [
  "--no-prompt",
  "--no-config",
  "--no-lock",
  "--no-remote",
  "--no-npm",
  "--deny-import",
  "--no-code-cache",
];
const PIPES: IOType[] = ["pipe", "pipe", "pipe", "pipe"];
const LIMITS = `ulimit -c 0
[ -z "$1" ] || ulimit -d "$1" || [ "$(ulimit -d)" -le "$1" ] || exit 70
shift`;

/**
 * Without an outer jail, this shell stays as the cell's parent and kills the cell when descriptor 3 closes. The
 * descriptor closes however the host ends, so even a killed host leaves no cell behind.
 */
const PARENT_SCRIPT = `
trap '' PIPE
${LIMITS}
exec 4<&0
"$@" <&4 3<&- 4<&- &
echo $! >&3
exec 0<&- 1>&- 2>&- 4<&-
read _ <&3
kill -9 $!
wait $!`;

/** What is fixed when a cell's process starts. */
export interface CellSettings {
  memory: number;
  timeZone: string;
}

export interface CellProcess extends CellSettings {
  stdin: Socket;
  stdout: Socket;
  stderr: Socket;
  hasWatchdog: boolean;
  /** The id of Deno's process. */
  pid: Promise<number>;
  /** Resolves to a description of how the process ended. */
  exited: Promise<string>;
  hasExited(): boolean;
  kill(): void;
}

export function denoBinary(): string {
  const target = process.platform === "linux" ? `linux-${process.arch}-glibc` : `${process.platform}-${process.arch}`;
  try {
    const fromDeno = createRequire(createRequire(import.meta.url).resolve("deno/package.json"));
    return join(
      dirname(fromDeno.resolve(`@deno/${target}/package.json`)),
      process.platform === "win32" ? "deno.exe" : "deno",
    );
  } catch {
    throw new SkillcellError(
      "sandbox_unavailable",
      `Cells need the package \`@deno/${target}\`, which is not installed.`,
      {
        hint: "Install Skillcell again, without `--omit=optional`. Deno has builds for Linux with glibc, macOS and Windows.",
      },
    );
  }
}

function describeExit(child: ChildProcess): Promise<string> {
  return new Promise((resolve) => {
    child.on("error", (error) => resolve(error.message));
    child.on("exit", (status, signal) => resolve(signal ? `signal ${signal}` : `exit status ${status}`));
  });
}

function spawnCell({ memory, timeZone }: CellSettings, outerJail: OuterJail, inspectPort?: number): CellProcess {
  const hasWatchdog = process.platform !== "linux" || process.env.SKILLCELL_METER === "watchdog";
  const bootstrap = builtFile("guest.js");
  const heap = `--v8-flags=--max-heap-size=${Math.max(16, Math.ceil(memory / MB))},--wasm-max-mem-pages=${Math.min(65536, Math.ceil(memory / (64 * KB)))}`;
  const deno = [
    denoBinary(),
    "run",
    ...DENO_FLAGS,
    // `--inspect-wait` can let the skill start before the debugger has set its breakpoints.
    ...(inspectPort === undefined ? [] : [`--inspect-brk=127.0.0.1:${inspectPort}`]),
    heap,
    bootstrap,
    String(memory),
    ...(hasWatchdog ? ["watchdog"] : []),
  ];
  // With a regular file as its folder, Deno has nowhere to keep `localStorage` and `caches`.
  const options = {
    env: { DENO_NO_UPDATE_CHECK: "1", DENO_DIR: bootstrap, TZ: timeZone },
    cwd: "/",
    windowsHide: true,
  };
  const dataKb = process.platform === "linux" ? String(dataLimitKb(memory)) : "";
  const [script, command] =
    outerJail === "none"
      ? [PARENT_SCRIPT, deno]
      : [
          `${LIMITS}\nexec "$@"`,
          [
            ...outerJailCommand(outerJail, [deno[0] as string, bootstrap], options.env, inspectPort !== undefined),
            ...deno,
          ],
        ];
  const child =
    process.platform === "win32"
      ? spawn(deno[0] as string, deno.slice(1), options)
      : spawnApart("/bin/sh", ["-c", script, "skillcell", dataKb, ...command], options, PIPES);
  const exited = describeExit(child);
  const [stdin, stdout, stderr, control] = child.stdio as unknown as [Socket, Socket, Socket, Socket?];
  child.unref();
  // A broken pipe shows as the cell's exit.
  for (const pipe of [stdin, stdout, stderr, control]) pipe?.unref().on("error", () => pipe.destroy());
  const pid = new Promise<number>((resolve) =>
    control ? control.once("data", (line) => resolve(Number(/\d+/.exec(String(line))))) : resolve(child.pid ?? 0),
  );
  let knownPid: number | undefined;
  pid.then((id) => (knownPid = id));
  function kill(): void {
    if (!control) child.kill("SIGKILL");
    else if (outerJail === "none") control.destroy();
    // bubblewrap reaps the cell, and then exits.
    else if (knownPid === undefined) pid.then(kill);
    else if (child.exitCode === null && child.signalCode === null) killQuietly(knownPid);
  }
  const hasExited = () => child.exitCode !== null || child.signalCode !== null || stderr.closed;
  return { memory, timeZone, stdin, stdout, stderr, hasWatchdog, pid, exited, hasExited, kill };
}

/** For a cell that starts before its call is known. */
export function usualSettings(): CellSettings {
  return { memory: DEFAULT_LIMITS.memory, timeZone: userTimeZone() };
}

export function hasSettings(cell: CellSettings, { memory, timeZone }: CellSettings): boolean {
  return cell.memory === memory && cell.timeZone === timeZone;
}

/** The command starts a cell before it loads its other code, and stores it under this global key. */
const EARLY = Symbol.for("skillcell.earlyCell");
const globals = globalThis as { [EARLY]?: CellProcess };

export function startEarlyCell(): void {
  try {
    const outerJail = knownOuterJail(defaultHome());
    if (outerJail) globals[EARLY] = spawnCell(usualSettings(), outerJail);
  } catch (error) {
    // A call that needs a cell gets the same error, and reports it.
    if (!(error instanceof SkillcellError)) throw error;
  }
}

export function startCellProcess(settings: CellSettings, outerJail: OuterJail, inspectPort?: number): CellProcess {
  const early = globals[EARLY];
  globals[EARLY] = undefined;
  // Node discards the output of a process that exits unheard, so a new one is started to learn why.
  if (early && !early.hasExited() && hasSettings(early, settings) && inspectPort === undefined) return early;
  early?.kill();
  return spawnCell(settings, outerJail, inspectPort);
}

/** For a command that turned out to need no cell. */
export function dropEarlyCell(): void {
  globals[EARLY]?.kill();
  globals[EARLY] = undefined;
}
