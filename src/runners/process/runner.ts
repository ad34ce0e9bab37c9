import { checkParams } from "../json-rpc-params.js";
import { join } from "node:path";
import type { ProgramRequest } from "../../capabilities/jail/confinement.js";
import type { Body, CommandItem } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { fromManifest } from "../../packages/python-requirements.js";
import { furnitureOf, jailed, requestFor } from "../jail-request.js";
import type { Execution, Facilities, Preparation, Runner, Subject } from "../runner.js";
import { compileArguments } from "./arguments.js";
import { type Launcher, launcherFor, needProgram } from "./launcher.js";
import { likelyMistake } from "./mistakes.js";
import { runOnce } from "./one-shot.js";
import { impliedRequirements, isPython } from "./python.js";

type ProcessBody = Body & { kind: "process" };

/** Gives the folder of the installed packages, if there are any. */
async function installPython(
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

export const processRunner: Runner = {
  findDependencies: impliedRequirements,
  needsJail: async () => true,

  async findBorrowed(subject, facilities) {
    const { bin } = subject.action.body as ProcessBody;
    return bin ? (await import("../js/bundles.js")).borrowedBy(subject, bin, facilities) : {};
  },

  async check(subject) {
    const render = await compileArguments((subject.action.body as ProcessBody).command);
    render({ skill: { dir: subject.skill.path }, input: {} });
    await impliedRequirements(subject);
    const { bin, pipeline } = subject.action.body as ProcessBody;
    if (pipeline) return undefined;
    const isUnasked = bin && !subject.skill.contract.package?.isProbed;
    if (isUnasked) return "This package has no manifest, and has not been asked for its contract, so none was checked.";
    return bin ? undefined : likelyMistake(subject);
  },

  async prepare(subject, facilities, preparation) {
    const { command, protocol, bin, pipeline } = subject.action.body as ProcessBody;
    if (pipeline) {
      const install = (launcher: Launcher) => installPython(subject, launcher, facilities, preparation);
      return (await import("./pipeline.js")).preparePipeline(subject, pipeline, facilities, install);
    }
    if (bin) return (await import("./npm-package.js")).preparePackage(subject, facilities, preparation);
    const request = await prepareCommand(command, subject, facilities, preparation);

    function explain(error: unknown): never {
      const hint = error instanceof SkillcellError && error.code === "skill_failed" && likelyMistake(subject);
      if (!hint || !("exitCode" in error.details) || "type" in error.details) throw error;
      throw new SkillcellError(error.code, error.message, { ...error, hint });
    }

    if (protocol !== "jsonrpc")
      return jailed(async (execution) =>
        runOnce(await request(execution, execution.input), protocol, execution).catch(explain),
      );
    const [{ inWarmProgram }, { JsonRpcProgram }] = await Promise.all([
      import("../warm-program.js"),
      import("./jsonrpc.js"),
    ]);
    const method = subject.action.name ?? "execute";
    return jailed(async (execution) => {
      checkParams(execution.input);
      return inWarmProgram(
        facilities.warm,
        execution,
        () => request(execution, undefined),
        (held) => new JsonRpcProgram(held, method),
      ).catch(explain);
    });
  },
};
