import { basename } from "node:path";
import { entryPoints } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { type ExecInput, type ExecOutput, wordsToRun } from "../../contract/exec.js";
import { findOnPath } from "../../disk/find-program.js";
import { hasOwnManifest } from "../../manifest/script-skill.js";
import { wordsOf } from "../../sandbox/jail/files/named-paths.js";
import { supervise } from "../../sandbox/jail/run-to-end.js";
import { jailed } from "../jail-request.js";
import type { Execution, Facilities, Preparation, Runner, Subject } from "../runner.js";
import { watchHome } from "./home-files.js";
import { KeptTemporaries } from "./kept-temporaries.js";
import { maskedFilesNote } from "./masked-files.js";
import { providePackages } from "./packages.js";
import type { Provision } from "./provision-types.js";
import { homeFor, requestWithUserTools } from "./request.js";
import { scriptText, withSkillFolder } from "./script-text.js";
import { connect, streamsFor } from "./streams.js";
import { enteredTemporaryNote, namedScripts, privateTemporaryNotes } from "./temporary-files.js";

/* Runs any command in a jail, under a skill's grant, with the user's own programs. */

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
  const line = { words: wordsToRun(input, findOnPath("bash") ? "bash" : "sh"), provision };
  const base = await requestWithUserTools(subject, facilities, line, execution);
  const request = {
    ...base,
    namesInText: true,
    streams: base.jail.backend.isOpaque ? undefined : streamsFor(attachment),
  };
  const hasPrivateTemporary = ["bubblewrap", "gvisor"].includes(request.jail.backend.name);
  if (hasPrivateTemporary && !hasOwnManifest(subject.skill))
    for (const message of privateTemporaryNotes(words, subject.skill.path, execution.grant))
      execution.log({ level: "warn", message });
  const text = input.command ?? input.argv?.join(" ") ?? "";
  const entered = hasPrivateTemporary && enteredTemporaryNote(text, execution.grant);
  if (entered) execution.log({ level: "warn", message: entered });
  const home = homeFor(subject, facilities, execution, request.jail.backend.name);
  const homeNote = home === undefined ? undefined : watchHome(home);
  let kept: ReturnType<typeof connect> | undefined;
  const errors = () => kept?.[attachment.stderr === "stdout" ? "stdout" : "stderr"]().slice(-8000) ?? "";
  const temporaries =
    home && execution.blocked && request.jail.backend.name === "bubblewrap" ? new KeptTemporaries() : undefined;
  const running = supervise(request, execution, execution.usage, (jail, supervision) => {
    temporaries?.open(jail.firstPid);
    kept = connect(jail, supervision, attachment, input.stdin ?? "", execution.changes().ticket !== undefined);
    attachment.onStart?.((signal, toAll) => {
      const send = () => jail.isAlive && jail.signal(signal, toAll).length === 0 && setTimeout(send, 5).unref();
      if (!request.jail.backend.isOpaque) send();
      else if (["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"].includes(signal))
        cancellation.cancel(new SkillcellError("cancelled", "The command was cancelled."));
    });
    return errors;
  });
  const keepTemporaries = async () => {
    const ending = await running;
    const texts = [
      kept?.stdout().slice(-16_000) ?? "",
      errors(),
      ...namedScripts(withSkillFolder(words, subject.skill.path), execution.grant.cwd).map(scriptText),
    ];
    return { ...ending, note: await temporaries?.keep(texts, execution) };
  };
  const { status, leftRunning, hidden, note } = await keepTemporaries().finally(() => temporaries?.close());
  if (note) execution.log({ level: "warn", message: note });
  const saved = homeNote?.();
  if (saved) execution.log({ level: "warn", message: saved });
  // A remote caller is not told which paths exist.
  const masked =
    execution.blocked && maskedFilesNote(words, subject.skill, execution.grant, { hidden, errors: errors() });
  if (masked) execution.log({ level: "warn", message: masked });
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
