import { basename, join, posix } from "node:path";
import type { Body } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { MB } from "../../contract/units.js";
import { readVerified } from "../../packages/verified-file.js";
import { shebangOf } from "../../sandbox/jail/files/programs.js";
import { jailed } from "../jail-request.js";
import { checkParams } from "../json-rpc-params.js";
import type { Runner, Subject } from "../runner.js";
import { compileArguments, compileStdin } from "./arguments.js";
import { prepareCommand } from "./command.js";
import { checkDeclarations, impliedPackages } from "./dependencies.js";
import { SHELLS } from "./launcher.js";
import { runOnce } from "./one-shot.js";

type ProcessBody = Body & { kind: "process" };

const SKILL_DIR = /^\{\{\s*skill\.dir\s*\}\}\//;

/** Describes a common mistake in a command that the program's own error would not explain. */
function likelyMistake({ skill, action, snapshot }: Omit<Subject, "borrowed">): string | undefined {
  const [first = "", ...rest] = (action.body as Body & { kind: "process" }).command.flat();
  const nameOf = (word: string) => posix.normalize(word.replace(SKILL_DIR, ""));
  const isScript = snapshot.files.has(nameOf(first));
  const word = isScript ? first : (rest.find((each) => !each.startsWith("-")) ?? "");
  const [name, path] = [nameOf(word), join(skill.path, nameOf(word))];
  if (!snapshot.files.has(name)) return undefined;
  if (!isScript && !SKILL_DIR.test(word))
    return `A program runs in the current folder, so \`${word}\` is not the skill's own file. Write \`"{{ skill.dir }}/${name}"\`.`;
  const interpreter = isScript ? (shebangOf(path)?.[0] ?? (name.endsWith(".sh") ? "sh" : "")) : first;
  if (!SHELLS.test(basename(interpreter))) return undefined;
  const bytes = readVerified(path, snapshot.files.get(name), 256 * MB);
  return /^[^\n]*\r\n/.test(new TextDecoder().decode(bytes.subarray(0, MB)))
    ? `\`${name}\` has CRLF line ends, which a shell takes for a part of each command. Save it with LF.`
    : undefined;
}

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
        return runOnce(
          await request(execution, execution.input),
          { protocol, output: subject.action.output },
          execution,
          text,
        ).catch(explain);
      });
    }
    const [{ inLastingProgram }, { JsonRpcProgram }] = await Promise.all([
      import("../lasting-program.js"),
      import("./jsonrpc.js"),
    ]);
    const method = subject.action.name ?? "execute";
    const place = JSON.stringify([subject.skill.path, method]);
    return jailed(async (execution) => {
      checkParams(execution.input);
      return inLastingProgram(facilities.warm, place, execution, {
        key: execution.sandboxKey,
        isSerial: true,
        request: () => request(execution, undefined),
        make: (confinement) => new JsonRpcProgram(confinement, method),
        serve: (program) => program.call(execution),
      }).catch(explain);
    });
  },
};
