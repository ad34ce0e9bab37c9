import { join } from "node:path";
import type { ProgramRequest } from "../../capabilities/jail/confinement.js";
import type { CommandItem } from "../../contract/contract.js";
import { fromManifest } from "../../packages/python-requirements.js";
import { furnitureOf, requestFor } from "../jail-request.js";
import type { Execution, Facilities, Preparation, Subject } from "../runner.js";
import { compileArguments } from "./arguments.js";
import { type Launcher, launcherFor, needProgram } from "./launcher.js";
import { impliedRequirements, isPython } from "./python.js";

/** Gives the folder of the installed packages, if there are any. */
export async function installPython(
  subject: Subject,
  { programs }: Launcher,
  facilities: Facilities,
  preparation: Preparation,
): Promise<string | undefined> {
  const requirements = [
    ...fromManifest(subject.action.dependencies, subject.skill.path),
    ...(await impliedRequirements(subject)),
  ];
  if (requirements.length === 0) return undefined;
  const python =
    programs.find(({ path }) => isPython(path)) ?? needProgram("python3", subject, facilities.contentCache);
  programs.push(python);
  preparation.announce("Installing dependencies");
  const { installWheels } = await import("../../packages/python-dependencies.js");
  return installWheels(requirements, python.path, facilities.home, preparation.cancellation.signal);
}

/** Finds a command's program and installs its packages. The result makes each call's request for a jail. */
export async function prepareCommand(
  command: CommandItem[],
  subject: Subject,
  facilities: Facilities,
  preparation: Preparation,
): Promise<(execution: Execution, input: unknown) => Promise<ProgramRequest>> {
  const { path: dir, contract } = subject.skill;
  const skill = { dir, name: contract.name, version: contract.version };
  const [first = ""] = (await compileArguments(command.slice(0, 1)))({ skill });
  const render = await compileArguments(command.slice(1));
  const launcher = launcherFor(first, subject, facilities.contentCache);
  const packages = await installPython(subject, launcher, facilities, preparation);
  const programs = packages
    ? [...launcher.programs, { path: packages, needs: [packages], bins: [join(packages, "bin")] }]
    : launcher.programs;
  const furniture = furnitureOf(subject);

  return (execution, input) => {
    const { PYTHONPATH: given } = execution.env;
    const env = packages ? { PYTHONPATH: given ? `${packages}:${given}` : packages } : undefined;
    return requestFor(execution, {
      command: [...launcher.words, ...render({ skill, input })],
      programs,
      furniture,
      env,
    });
  };
}
