import type { Body } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { jailed } from "../jail-request.js";
import { checkParams } from "../json-rpc-params.js";
import type { Runner } from "../runner.js";
import { compileArguments, compileStdin } from "./arguments.js";
import { prepareCommand } from "./command.js";
import { checkDeclarations, impliedPackages } from "./dependencies.js";
import { likelyMistake } from "./mistakes.js";
import { runOnce } from "./one-shot.js";

type ProcessBody = Body & { kind: "process" };

export const processRunner: Runner = {
  findDependencies: impliedPackages,

  async findBorrowed(subject, facilities) {
    const { bin } = subject.action.body as ProcessBody;
    return bin ? (await import("../js/bundles.js")).borrowedBy(subject, bin, facilities) : {};
  },

  async check(subject, facilities) {
    const render = await compileArguments((subject.action.body as ProcessBody).command);
    render({ skill: { dir: subject.skill.path }, input: {} });
    const leftOut = await checkDeclarations(subject, facilities);
    const { bin, pipeline } = subject.action.body as ProcessBody;
    if (pipeline) return leftOut;
    const isUnasked = bin && !subject.skill.contract.package?.isProbed;
    if (isUnasked) return "This package has no manifest, and has not been asked for its contract, so none was checked.";
    return bin ? undefined : (likelyMistake(subject) ?? leftOut);
  },

  async prepare(subject, facilities, preparation) {
    const { command, protocol, stdin, bin, pipeline } = subject.action.body as ProcessBody;
    if (pipeline) return (await import("./pipeline.js")).preparePipeline(subject, pipeline, facilities, preparation);
    if (bin) return (await import("./npm-package.js")).preparePackage(subject, facilities, preparation);
    const request = await prepareCommand(command, subject, facilities, preparation);

    function explain(error: unknown): never {
      const hint = error instanceof SkillcellError && error.code === "skill_failed" && likelyMistake(subject);
      if (!hint || !("exitCode" in error.details) || "type" in error.details) throw error;
      throw new SkillcellError(error.code, error.message, { ...error, hint });
    }

    if (protocol !== "jsonrpc") {
      const renderStdin = stdin === undefined ? undefined : await compileStdin(stdin);
      const {
        path: dir,
        contract: { name, version },
      } = subject.skill;
      return jailed(async (execution) => {
        const text = renderStdin?.({ skill: { dir, name, version }, input: execution.input });
        return runOnce(await request(execution, execution.input), protocol, execution, text).catch(explain);
      });
    }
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
