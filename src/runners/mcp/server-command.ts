import type { RemoteBody } from "../../contract/contract.js";
import { VARIABLE_TEMPLATE } from "../../contract/mcp.js";
import type { Provision } from "../exec/provision-types.js";
import { compileArguments } from "../process/arguments.js";
import { launchersWithPackages } from "../process/launcher.js";
import type { Facilities, Preparation, Subject } from "../runner.js";

/** Finds a server's program, and installs its packages. `{{ env.NAME }}` is still in the words that this returns. */
export async function serverCommand(
  subject: Subject,
  { command = [] }: RemoteBody,
  facilities: Facilities,
  preparation: Preparation,
): Promise<{ words: string[]; provision: Provision }> {
  const { path: dir, contract } = subject.skill;
  const skill = { dir, name: contract.name, version: contract.version };
  const render = async (word: string) =>
    word.search(VARIABLE_TEMPLATE) >= 0 ? [word] : (await compileArguments([word]))({ skill });
  const [first = "", ...rest] = (await Promise.all(command.map(render))).flat();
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
