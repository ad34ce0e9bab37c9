import { lstatSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { systemCode } from "../../contract/errors.js";
import type { Refusal } from "../../contract/result.js";
import { isInside, statOf, temporaryFolders } from "../../disk/paths.js";
import { forbids } from "../../policy/coverage.js";
import { shownPath } from "../../policy/file-access.js";
import type { Grant } from "../../policy/grant.js";
import { holdsSecrets } from "../../policy/secret-links.js";
import { looksSecret } from "../../policy/sensitive-paths.js";
import type { Confinement } from "./confinement.js";
import type { MountPlan } from "./files/mount-plan.js";
import { type NamedPath, namedPaths } from "./files/named-paths.js";
import { systemMounts } from "./files/system-paths.js";
import type { ProgramRequest } from "./request.js";
import type { Supervisor } from "./supervision.js";

/*
 * The kernel does not report what a jail hid from a program. So after a run, this module examines the paths that the
 * call named and those in the program's error messages. Denied proxy connections are recorded directly, and need no
 * guessing.
 */

const MISSING =
  /No such file|Permission denied|not found|(?:does not|doesn't) exist|cannot (?:open|access|find)|\bE(?:ACCES|NOENT)\b/i;
const READ_ONLY = /Read-only file system|\bEROFS\b/;
/** The messages of git for a read-only repository that lack either the cause or the path. */
const GIT_READ_ONLY =
  /cannot lock ref .{1,500}: unable to create directory|error: unable to create temporary file: Read-only/;
/** Seatbelt gives this one error for all that it denies. */
const NOT_PERMITTED = /Operation not permitted|\bEPERM\b/i;
const NO_LISTENING =
  "On macOS a jail cannot listen on a port. Start the server outside it, and grant `network:http://127.0.0.1:<port>`.";
/** The errors that an overlay gives for what works on a plain folder. */
const OVERLAY_LIMITS: [RegExp, string][] = [
  [/Invalid cross-device link|\bEXDEV\b/, "rename a folder that was there before"],
  [/Value too large for (?:defined )?data type|\bEOVERFLOW\b/, "change a file or folder of another user or group"],
];

/** Whether a server of this machine's listens on a port. It reads the kernel's table, and connects to nothing. */
export function isListening(port: number): boolean {
  const entry = new RegExp(`^\\s*\\d+: \\w+:${port.toString(16).padStart(4, "0")} \\w+:0000 0A `, "im");
  return ["tcp", "tcp6"].some((table) => {
    try {
      return entry.test(readFileSync(`/proc/net/${table}`, "latin1"));
    } catch (error) {
      if (systemCode(error) === undefined) throw error;
      return table === "tcp";
    }
  });
}

function pathRefusal(grant: Grant, plan: MountPlan, path: string, clue: "named" | "failed" | "read-only"): Refusal[] {
  const isNeverGranted =
    [grant.workspace, homedir(), ...temporaryFolders()].some(
      (each) => isInside(path, each) && path !== grant.workspace,
    ) ||
    [...grant.sealed, ...systemMounts().map((mount) => mount.path), "/etc/hosts"].some((each) => isInside(each, path));
  if (isNeverGranted || plan.isWritable(path)) return [];
  const exists = statOf(path) !== undefined;
  const isOutput =
    !exists &&
    clue !== "named" &&
    !plan.shows(dirname(path)) &&
    !isInside(grant.workspace, path) &&
    statOf(dirname(path));
  const kind = clue === "read-only" || isOutput ? "fs-write" : exists && !plan.shows(path) ? "fs-read" : undefined;
  if (!kind || grant.denials.some((denial) => forbids(denial, { kind, target: path }))) return [];
  const shown = shownPath(grant, path);
  const secret =
    exists && (looksSecret(shown) || holdsSecrets(grant.workspace, path)) ? ", which may hold secrets" : "";
  return [
    { permission: `${kind}:${shown}`, attempt: `${kind === "fs-read" ? "read" : "write"} \`${shown}\`${secret}` },
  ];
}

/** Git stops at the first file that it cannot write, such as `index.lock`, but needs all of `.git`. */
const wholeRepository = (path: string): string => path.replace(/(?<=\/\.git)\/.*/s, "");

/** Many clients use no proxy for a loopback address, so their denied connections are recognized from error messages. */
function connectionRefusals(errors: string, grant: Grant): Refusal[] {
  const local = [
    ...errors.matchAll(
      /ECONNREFUSED (127\.0\.0\.1):(\d+)|ERR_CONNECTION_REFUSED at http:\/\/(127\.0\.0\.1|localhost):(\d+)/g,
    ),
  ];
  return local.flatMap(([, address, port, host = address, hostPort = port]) => {
    const target = `http://${host}:${hostPort}`;
    const isGranted = grant.permissions.some((each) => each.target === target);
    return !isGranted && isListening(Number(hostPort))
      ? [{ permission: `network:${target}`, attempt: `connect to \`${target}\`` }]
      : [];
  });
}

/** Under `exec`, `~/x` is a path in the private home folder. If it is there, the real one was not what the program wanted. */
function isInPrivateHome({ env, command }: ProgramRequest, { named }: NamedPath): boolean {
  if (!env.HOME || !isInside(homedir(), named) || command.some((word) => word.includes(named))) return false;
  return statOf(join(env.HOME, relative(homedir(), named)), lstatSync)?.isSymbolicLink() === false;
}

function warnOfLimits({ files }: Confinement, supervisor: Supervisor, errors: string): void {
  for (const [pattern, what] of files.staged ? OVERLAY_LIMITS : []) {
    const message = `A jail that stages writes cannot ${what}. \`writes: direct\`, in the manifest or as \`skillcell approve --writes direct\`, turns staging off.`;
    if (pattern.test(errors)) supervisor.log({ level: "warn", message });
  }
  if (process.platform === "darwin" && NOT_PERMITTED.test(errors) && /\b(?:bind|listen)\b/.test(errors))
    supervisor.log({ level: "warn", message: NO_LISTENING });
}

/** Reports what the jail probably blocked. `errors` is the end of the program's standard error. */
export function reportBlocked(
  confinement: Confinement,
  supervisor: Supervisor,
  errors: string,
  hasFailed = true,
): void {
  const { request } = confinement;
  const { plan, staged } = confinement.files;
  const { grant, command, cwd = grant.cwd, namesInText } = request;
  const { blocked } = supervisor;
  if (!plan || !blocked) return;
  if (hasFailed) warnOfLimits(confinement, supervisor, errors);
  const lines = errors.split("\n");
  // Programs that work well still complain of the system's files, so after a success only the workspace's count.
  const complaints = (pattern: RegExp) =>
    namedPaths(
      lines.filter((line) => pattern.test(line)),
      cwd,
      "paths",
    ).filter(({ real }) => hasFailed || isInside(grant.workspace, real));
  const named = namedPaths([command, blocked.input], cwd, namesInText ? "words" : "whole");
  const repository = join(grant.workspace, ".git");
  const isGitBlocked = GIT_READ_ONLY.test(errors) && statOf(repository)?.isDirectory();
  const refusals = [
    ...(process.platform === "darwin" ? complaints(NOT_PERMITTED) : []).flatMap(({ real }) =>
      plan.shows(real)
        ? pathRefusal(grant, plan, wholeRepository(real), "read-only")
        : pathRefusal(grant, plan, real, "failed"),
    ),
    ...complaints(READ_ONLY).flatMap(({ real }) => pathRefusal(grant, plan, wholeRepository(real), "read-only")),
    ...(isGitBlocked ? pathRefusal(grant, plan, repository, "read-only") : []),
    ...named
      .filter((path) => statOf(path.real) || !isInPrivateHome(request, path))
      .flatMap(({ real }) => pathRefusal(grant, plan, real, hasFailed ? "failed" : "named")),
    ...complaints(MISSING).flatMap(({ real }) => pathRefusal(grant, plan, real, "named")),
    ...(hasFailed ? connectionRefusals(errors, grant) : []),
    ...(staged?.dropped ?? []).map((path) => ({ permission: `fs-write:${path}`, attempt: `write \`${path}\`` })),
  ];
  for (const refusal of refusals) blocked.refuse(refusal);
}
