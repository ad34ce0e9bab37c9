import { runToEnd } from "../../capabilities/jail/run-to-end.js";
import type { CommandItem } from "../../contract/contract.js";
import { furnitureOf, jailed, requestFor } from "../jail-request.js";
import type { Facilities, Program, Subject } from "../runner.js";
import type { Render } from "./arguments.js";
import { compileArguments } from "./arguments.js";
import { type Launcher, launcherFor, needProgram } from "./launcher.js";
import { isPython } from "./python.js";

/** The script is only `"${1}" "${2}" | "${3}"`. The words come as its arguments, so the shell never reads one. */
function throughShell(shell: string, stages: string[][]): string[] {
  let count = 0;
  const script = stages.map((words) => words.map(() => `"\${${++count}}"`).join(" ")).join(" | ");
  return [shell, "-c", script, "sh", ...stages.flat()];
}

/** A prompt's command. As with `context.exec`, a program that fails is a result. */
export async function preparePipeline(
  subject: Subject,
  pipeline: CommandItem[][],
  { contentCache }: Facilities,
  installPython: (launcher: Launcher) => Promise<string | undefined>,
): Promise<Program> {
  const { path: dir, contract } = subject.skill;
  const skill = { dir, name: contract.name, version: contract.version };
  const stages: { launcher: Launcher; render: Render }[] = [];
  for (const stage of pipeline) {
    const [first = ""] = (await compileArguments(stage.slice(0, 1)))({ skill });
    stages.push({
      launcher: launcherFor(first, subject, contentCache),
      render: await compileArguments(stage.slice(1)),
    });
  }
  const shell = needProgram("sh", subject, contentCache);
  const programs = [shell, ...stages.flatMap(({ launcher }) => launcher.programs)];
  const packages = programs.some(({ path }) => isPython(path)) && (await installPython({ words: [], programs }));
  if (packages) programs.push({ path: packages, needs: [packages], bins: [] });
  const env = packages ? { PYTHONPATH: packages } : undefined;
  const furniture = furnitureOf(subject);
  return jailed(async (execution) => {
    const { input } = execution;
    const words = stages.map(({ launcher, render }) => [
      ...launcher.words,
      ...render({ ...(input as object), input, skill }),
    ]);
    const request = await requestFor(execution, { programs, env, command: throughShell(shell.path, words), furniture });
    let stderr = "";
    const { status, stdout } = await runToEnd(request, execution, execution.usage, "", (text) => (stderr += text));
    return { exitCode: status, stdout: new TextDecoder().decode(stdout), stderr };
  });
}
