import { homedir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { entryPoints } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { type ExecInput, type ExecOutput, wordsToRun } from "../../contract/exec.js";
import { isFilePermission } from "../../contract/permission.js";
import { findOnPath } from "../../disk/find-program.js";
import { isInside, realPath, statOf } from "../../disk/paths.js";
import { hasOwnManifest } from "../../manifest/script-skill.js";
import type { JailName, Mount } from "../../sandbox/jail/backends/backend.js";
import { wordsOf } from "../../sandbox/jail/files/named-paths.js";
import { userTools } from "../../sandbox/jail/files/user-tools.js";
import type { ProgramRequest } from "../../sandbox/jail/request.js";
import { supervise } from "../../sandbox/jail/run-to-end.js";
import { jailed, withPackageMounts } from "../jail-request.js";
import type { Execution, Facilities, Preparation, Runner, Subject } from "../runner.js";
import { browserLaunchers, gitSettings, linkingCode, NODE_PRELOAD, privateHome, variablesFor } from "./environment.js";
import { watchHome } from "./home-files.js";
import { providePackages } from "./packages.js";
import type { Provision } from "./provision-types.js";
import { connect, streamsFor } from "./streams.js";
import { enteredTemporaryNote, privateTemporaryNotes } from "./temporary-files.js";

/* Runs any command in a jail, under a skill's grant, with the user's own programs. */

const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";
const joined = (...lists: (string | undefined)[]): string => lists.filter(Boolean).join(delimiter);

/** The other names of a skill's folder, such as an agent's link to it. */
function aliasesOf({ skill }: Subject, { workspace }: Facilities, used: string[] = []): string[] {
  const roots = [workspace, homedir()].flatMap((base) =>
    [".agents/skills", ".claude/skills"].map((each) => join(base, each)),
  );
  const names = roots.flatMap((root) => [basename(skill.path), skill.contract.name].map((name) => join(root, name)));
  // A link in the workspace is in the jail already.
  names.push(...used.filter((path) => !isInside(workspace, path)));
  return [...new Set(names)].filter((path) => path !== skill.path && realPath(path) === skill.path);
}

/** A program whose writes are discarded gets the jail's own home, which goes with the jail. */
function homeFor({ skill }: Subject, { home }: Facilities, execution: Execution, jail: JailName): string | undefined {
  const { discardsWrites, grant, caller } = execution;
  return discardsWrites || jail === "none" ? undefined : privateHome(home, skill, grant.workspace, caller);
}

async function requestFor(
  subject: Subject,
  facilities: Facilities,
  provision: Provision,
  execution: Execution,
): Promise<ProgramRequest> {
  const { skill, snapshot } = subject;
  const { grant, limits, discardsWrites, attachment } = execution;
  const jail = await execution.jail();
  const tools = userTools(grant.workspace, grant.cwd, facilities.contentCache);
  const git = gitSettings();
  const readable = [...tools.readable, ...git.readable];
  const aliases = aliasesOf(subject, facilities, attachment?.aliases);
  const granted = grant.permissions.filter(isFilePermission).map(({ target = "" }) => target);
  const hasMounts = ["bubblewrap", "gvisor"].includes(jail.backend.name);
  const home = homeFor(subject, facilities, execution, jail.backend.name);
  const linking = home && linkingCode(home, [...readable, ...aliases, ...granted, skill.path]);
  const replaced = hasMounts ? browserLaunchers() : new Map<string, string>();
  if (hasMounts && git.config !== "") replaced.set("/etc/gitconfig", git.config);
  if (hasMounts) replaced.set(NODE_PRELOAD.path, NODE_PRELOAD.text);
  const extra: Mount[] = [
    ...(home ? [{ path: home, access: "write" as const, source: hasMounts ? home : undefined }] : []),
    ...aliases.map((path): Mount => ({ path, access: "link", target: skill.path })),
    ...tools.hidden.map((path): Mount => ({ path, access: "hidden", isFolder: statOf(path)?.isDirectory() === true })),
  ];
  const own = { ...tools.env, ...variablesFor(skill, grant.cwd, [grant.workspace, skill.path]), ...execution.env };
  const lists = ["PYTHONPATH", "NODE_PATH"].filter((name) => provision.env[name]);
  const env = {
    ...{ ...own, ...provision.env, ...(home && { HOME: home }) },
    ...Object.fromEntries(lists.map((name) => [name, joined(own[name], provision.env[name])])),
    ...(hasMounts && { NODE_OPTIONS: `--require=${NODE_PRELOAD.path} ${execution.env.NODE_OPTIONS ?? ""}`.trim() }),
    PATH: joined(...provision.bins, process.env.PATH || SYSTEM_PATH),
    ...(execution.traceparent && { TRACEPARENT: execution.traceparent }),
  };
  const words = wordsToRun(execution.input as ExecInput, findOnPath("bash") ? "bash" : "sh");
  return {
    ...{ jail, grant, limits, env, discardsWrites, programs: [], hasOwnEnvironment: true, namesInText: true },
    command: linking ? ["/bin/sh", "-c", linking, "skillcell", ...words] : words,
    streams: jail.backend.isOpaque ? undefined : streamsFor(attachment ?? {}),
    baseMounts: withPackageMounts(
      {
        ...{ folder: skill.path, readable: [...readable, ...provision.readable], extra, replaced },
        // A virtual environment that the user made in the skill's folder is one of their tools. Compiled Python is not.
        unverified: snapshot.caches
          .filter((name) => basename(name) === "__pycache__")
          .map((name) => join(skill.path, name)),
      },
      provision.mounts,
    ),
  };
}

/** A manifest's approval covers the packages of its commands, so `exec` gets those of the command that it resembles. */
async function provisionFor(
  subject: Subject,
  words: string[],
  cwd: string,
  facilities: Facilities,
  preparation: Preparation,
): Promise<Provision> {
  if (!hasOwnManifest(subject.skill)) return providePackages(subject, words, cwd, facilities, preparation);
  const commands = entryPoints(subject.skill.contract).flatMap((action) =>
    action.body.kind === "process"
      ? [
          {
            action,
            files: action.body.command
              .flat()
              .slice(1)
              .map((word) => basename(word)),
          },
        ]
      : [],
  );
  const names = words.map((word) => basename(word)).filter((name) => name.includes("."));
  const { action } = commands.find(({ files }) => files.some((file) => names.includes(file))) ?? commands[0] ?? {};
  if (!action) return { env: {}, bins: [], readable: [], mounts: [] };
  const { installPackages } = await import("../process/dependencies.js");
  const { env, programs, mounts, notes } = await installPackages(
    { ...subject, action },
    undefined,
    facilities,
    preparation,
  );
  return { env: env({}), bins: programs[0]?.bins ?? [], readable: programs[0]?.needs ?? [], mounts, notes };
}

async function runCommand(subject: Subject, facilities: Facilities, execution: Execution): Promise<ExecOutput> {
  const input = execution.input as ExecInput;
  const { attachment = {}, cancellation } = execution;
  const announce = (message: string) => execution.progress({ done: 0, message });
  const preparation: Preparation = { cancellation, announce, jail: execution.jail };
  const words = input.argv ?? [...wordsOf(input.command ?? "")].slice(1);
  const provision = await provisionFor(subject, words, execution.grant.cwd, facilities, preparation);
  const request = await requestFor(subject, facilities, provision, execution);
  const hasPrivateTemporary = ["bubblewrap", "gvisor"].includes(request.jail.backend.name);
  if (hasPrivateTemporary && !hasOwnManifest(subject.skill))
    for (const message of privateTemporaryNotes(words, subject.skill.path, execution.grant))
      execution.log({ level: "warn", message });
  const line = input.command ?? input.argv?.join(" ") ?? "";
  const entered = hasPrivateTemporary && enteredTemporaryNote(line, execution.grant);
  if (entered) execution.log({ level: "warn", message: entered });
  const home = homeFor(subject, facilities, execution, request.jail.backend.name);
  const homeNote = home === undefined ? undefined : watchHome(home);
  let kept: ReturnType<typeof connect> | undefined;
  const { status, leftRunning } = await supervise(request, execution, execution.usage, (jail, supervision) => {
    const streams = connect(jail, supervision, attachment, input.stdin ?? "");
    kept = streams;
    attachment.onStart?.((signal, toAll) => {
      const send = () => jail.isAlive && jail.signal(signal, toAll).length === 0 && setTimeout(send, 5).unref();
      if (!request.jail.backend.isOpaque) send();
      else if (["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"].includes(signal))
        cancellation.cancel(new SkillcellError("cancelled", "The command was cancelled."));
    });
    return () => (attachment.stderr === "stdout" ? streams.stdout() : streams.stderr()).slice(-8000);
  });
  const saved = homeNote?.();
  if (saved) execution.log({ level: "warn", message: saved });
  if (status !== 0) for (const message of provision.notes ?? []) execution.log({ level: "warn", message });
  if (leftRunning.length > 0) {
    const what = leftRunning.length === 1 ? "a process that was" : `${leftRunning.length} processes that were`;
    const message = `Ended ${what} still running when the command finished: ${[...new Set(leftRunning)].join(", ")}. Nothing outlives a call, so start it and use it in one command.`;
    execution.log({ level: "warn", message });
  }
  return { exitCode: status, stdout: kept?.stdout() ?? "", stderr: kept?.stderr() ?? "" };
}

export const execRunner: Runner = {
  async prepare(subject, facilities) {
    return jailed((execution) => runCommand(subject, facilities, execution));
  },
};
