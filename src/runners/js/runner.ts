import { join } from "node:path";
import { Cancellation } from "../../contract/cancellation.js";
import type { Body } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { realPath } from "../../disk/paths.js";
import { changedError } from "../../packages/verified-file.js";
import { cellFault } from "../cell-fault.js";
import { checkEntry } from "../entry.js";
import type { Facilities, Preparation, Program, Runner, Subject } from "../runner.js";
import { skillFailed } from "../thrown.js";
import { bundleOf, type CachedBundle, projectPackages } from "./bundles.js";
import { maskSecretImports } from "./secret-imports.js";
import { stackMapper } from "./stack.js";

type JsBody = Body & { kind: "js" };

async function install(
  { action }: Subject,
  facilities: Facilities,
  preparation: Preparation,
): Promise<string | undefined> {
  if (Object.keys(action.dependencies).length === 0) return undefined;
  const { installDependencies } = await import("../../packages/npm-dependencies.js");
  preparation.announce("Installing dependencies");
  return realPath(await installDependencies(action.dependencies, facilities.home, preparation.cancellation.signal));
}

function checkFitsCell({ skill, action }: Subject, { hostImports, hasExports }: Partial<CachedBundle> = {}): void {
  const entry = join(skill.path, (action.body as JsBody).entry);
  let reason =
    action.isolation && action.isolation !== "cell" ? `asks for \`isolation: ${action.isolation}\`` : undefined;
  if (hostImports?.[0]) reason = `imports \`${hostImports[0]}\``;
  else if (hasExports === false) reason = "exports nothing, so it is a program";
  if (!reason) return;
  throw new SkillcellError(
    "incompatible",
    `\`${entry}\` ${reason}, and this version of Skillcell has no jail to run it in.`,
    {
      hint: "Export `execute`, and use `context.fs` and `fetch` in place of Node's modules.",
    },
  );
}

function inCell({ skill, action }: Subject, { code, loadMap }: CachedBundle, { cells }: Facilities): Program {
  const { returnsErrors } = action.body as JsBody;
  const mapStack = stackMapper(skill.path, loadMap);
  return async ({ input, env, secrets, run, sandboxKey, limits, usage, cancellation, perform, log, progress }) => {
    const message = { action: action.name, input, env, secrets, run, outputLimit: limits.output };
    const outcome = await cells.run(sandboxKey, { code, message, limits, usage, cancellation, perform, log, progress });
    if (outcome.fault !== undefined) throw cellFault(outcome, limits, mapStack);
    const { output } = outcome;
    if (returnsErrors && isRecord(output) && typeof output.error === "string" && output.error !== "") {
      const { error: type, message: said, ...details } = output;
      throw skillFailed({ type, message: said, details });
    }
    return output;
  };
}

export const jsRunner: Runner = {
  async findBorrowed(subject, facilities) {
    if (!projectPackages(subject, facilities.workspace)) return {};
    try {
      return (await bundleOf(subject, (subject.action.body as JsBody).entry, undefined, facilities, new Cancellation()))
        .borrowed;
    } catch (error) {
      // Code that does not bundle takes nothing in. Its fault is reported once it is authorized and prepared.
      if (error instanceof SkillcellError) return {};
      throw error;
    }
  },

  async check(subject, facilities) {
    const { entry } = subject.action.body as JsBody;
    checkEntry(subject, entry);
    await bundleOf(subject, entry, undefined, facilities, new Cancellation());
  },

  async prepare(subject, facilities, preparation) {
    const { entry } = subject.action.body as JsBody;
    checkEntry(subject, entry);
    checkFitsCell(subject);
    const installed = await install(subject, facilities, preparation);
    const bundle = await bundleOf(subject, entry, installed, facilities, preparation.cancellation);
    for (const [path, hash] of Object.entries(bundle.borrowed))
      if (subject.borrowed[path] !== hash) throw changedError(path);
    checkFitsCell(subject, bundle);
    return maskSecretImports(bundle.secrets, inCell(subject, bundle, facilities));
  },
};
