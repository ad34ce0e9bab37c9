import type { CommandItem } from "../../contract/contract.js";
import { runToEnd } from "../../sandbox/jail/run-to-end.js";
import { baseMountsOf, jailed, requestFor, withPackageMounts } from "../jail-request.js";
import type { Facilities, Preparation, Program, Subject } from "../runner.js";
import type { Render } from "./arguments.js";
import { compileArguments } from "./arguments.js";
import { launchersWithPackages, needProgram } from "./launcher.js";

/**
 * Builds a script such as `"${1}" "${2}" | "${3}"`. The words are passed as arguments, so the shell never parses them.
 */
function throughShell(shell: string, stages: string[][]): string[] {
  let count = 0;
  const script = stages.map((words) => words.map(() => `"\${${++count}}"`).join(" ")).join(" | ");
  return [shell, "-c", script, "sh", ...stages.flat()];
}

/**
 * Prepares a command that a prompt offers as a tool. As with `context.exec`, a non-zero exit is a result, not an error.
 */
export async function preparePipeline(
  subject: Subject,
  pipeline: CommandItem[][],
  facilities: Facilities,
  preparation: Preparation,
): Promise<Program> {
  const { path: dir, contract } = subject.skill;
  const skill = { dir, name: contract.name, version: contract.version };
  const [firsts, renders]: [string[], Render[]] = [[], []];
  for (const stage of pipeline) {
    firsts.push((await compileArguments(stage.slice(0, 1)))({ skill })[0] ?? "");
    renders.push(await compileArguments(stage.slice(1)));
  }
  const { launchers, packages } = await launchersWithPackages(firsts, subject, facilities, preparation);
  const stages = launchers.map((launcher, at) => ({ launcher, render: renders[at] as Render }));
  const shell = needProgram("sh", subject, facilities.contentCache);
  const programs = [...packages.programs, shell, ...launchers.flatMap((launcher) => launcher.programs)];
  const baseMounts = withPackageMounts(baseMountsOf(subject), packages.mounts);
  return jailed(async (execution) => {
    const { input } = execution;
    const words = stages.map(({ launcher, render }) => [
      ...launcher.words,
      ...render({ ...(input as object), input, skill }),
    ]);
    for (const message of packages.notes ?? []) execution.log({ level: "warn", message });
    const env = packages.env(execution.env);
    const request = await requestFor(execution, {
      programs,
      env,
      command: throughShell(shell.path, words),
      baseMounts,
    });
    let stderr = "";
    const { status, stdout } = await runToEnd(request, execution, execution.usage, "", (text) => (stderr += text));
    return { exitCode: status, stdout: new TextDecoder().decode(stdout), stderr };
  });
}
