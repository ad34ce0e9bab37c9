import type { CommandItem } from "../../contract/contract.js";
import type { ProgramRequest } from "../../sandbox/jail/request.js";
import { baseMountsOf, requestFor, withPackageMounts } from "../jail-request.js";
import type { Execution, Facilities, Preparation, Subject } from "../runner.js";
import { compileArguments } from "./arguments.js";
import { type Launcher, launchersWithPackages } from "./launcher.js";

/**
 * Finds a command's program and installs its packages. Returns a function that builds the jail request for each call.
 */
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
  const { launchers, packages } = await launchersWithPackages([first], subject, facilities, preparation);
  const [launcher] = launchers as [Launcher];
  const programs = [...packages.programs, ...launcher.programs];
  const baseMounts = withPackageMounts(baseMountsOf(subject), packages.mounts);

  return (execution, input) => {
    for (const message of packages.notes ?? []) execution.log({ level: "warn", message });
    return requestFor(execution, {
      command: [...launcher.words, ...render({ skill, input })],
      programs,
      baseMounts,
      env: packages.env(execution.env),
    });
  };
}
