import { homedir } from "node:os";
import type { RemoteBody } from "../../contract/contract.js";
import { VARIABLE_TEMPLATE } from "../../contract/mcp.js";
import { absolutePath, statOf } from "../../disk/paths.js";
import { parseLauncher } from "../../packages/dependencies/launchers.js";
import { compileArguments } from "../process/arguments.js";
import { launchersWithPackages } from "../process/launcher.js";
import type { Facilities, Preparation, Subject } from "../runner.js";
import { launchedCommand, type ServerCommand } from "./launched-command.js";

/** Finds a server's program, and installs its packages. `{{ env.NAME }}` is still in the words that this returns. */
export async function serverCommand(
  subject: Subject,
  { command = [] }: RemoteBody,
  facilities: Facilities,
  preparation: Preparation,
): Promise<ServerCommand> {
  const { path: dir, contract } = subject.skill;
  const skill = { dir, name: contract.name, version: contract.version };
  const render = async (word: string) =>
    word.search(VARIABLE_TEMPLATE) >= 0
      ? [word]
      : (await compileArguments([word]))({ skill, workspace: facilities.workspace });
  // A server that expanded `~` itself would find the jail's home folder there.
  const words = (await Promise.all(command.map(render)))
    .flat()
    .map((word) => word.replace(/(?<=^|^--[\w-]+=)~(?=\/|$)/, homedir));
  const launch = parseLauncher(words);
  if (launch) return launchedCommand(launch, { subject, facilities, preparation });
  const [program = "", ...rest] = words;
  const isProjects = program.includes("/") && !statOf(absolutePath(dir, program));
  const first = isProjects ? absolutePath(facilities.workspace, program) : program;
  const { launchers, packages } = await launchersWithPackages([first], subject, facilities, preparation);
  const programs = [...packages.programs, ...launchers.flatMap((each) => each.programs)];
  return {
    words: [...launchers.flatMap((each) => each.words), ...rest],
    provision: {
      env: packages.env({}),
      bins: packages.programs.flatMap(({ bins }) => bins),
      readable: programs.flatMap(({ needs }) => needs),
      mounts: packages.mounts,
      notes: packages.notes,
    },
  };
}
