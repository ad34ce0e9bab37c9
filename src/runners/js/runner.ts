import { Cancellation } from "../../contract/cancellation.js";
import type { Body } from "../../contract/contract.js";
import { isRecord } from "../../contract/json.js";
import { isFilePermission } from "../../contract/permission.js";
import { isInside } from "../../disk/paths.js";
import { isMasked, maskedError } from "../../policy/file-access.js";
import type { Grant } from "../../policy/grant.js";
import { cellError } from "../cell-error.js";
import { cellJob } from "../cell-job.js";
import { checkEntry } from "../entry.js";
import type { Program, Runner, Subject } from "../runner.js";
import { skillFailed } from "../thrown.js";
import { borrowedBy, bundleOf, preparedBundle } from "./bundles.js";
import type { Conclude } from "./in-jail.js";
import { stackMapper, withInlineMap } from "./stack.js";

const bodyOf = ({ action }: Pick<Subject, "action">) => action.body as Body & { kind: "js" };

function isOpen(grant: Grant, path: string): boolean {
  const isGranted = grant.permissions.some((each) => isFilePermission(each) && isInside(each.target ?? "", path));
  return isGranted && !isMasked(grant, path);
}

/**
 * Denies a call whose grant cannot read a bundled file that looks like a secret. The check is per call, because one
 * bundle serves every grant.
 */
function maskSecretImports(paths: string[], program: Program): Program {
  if (paths.length === 0) return program;
  const masked: Program = async (execution) => {
    const path = paths.find((each) => !isOpen(execution.grant, each));
    if (path === undefined) return program(execution);
    throw maskedError(execution.grant, "fs-read", path, `import \`${path}\``);
  };
  return Object.assign(masked, program);
}

function concluding(returnsErrors: boolean): Conclude {
  return (outcome, { limits }, mapStack) => {
    if (outcome.fault !== undefined) throw cellError(outcome, limits, mapStack);
    const { output } = outcome;
    if (returnsErrors && isRecord(output) && typeof output.error === "string" && output.error !== "") {
      const { error: type, message: said, ...details } = output;
      throw skillFailed({ type, message: said, details });
    }
    return output;
  };
}

export const jsRunner: Runner = {
  findBorrowed: (subject, facilities) => borrowedBy(subject, bodyOf(subject).entry, facilities),

  async check(subject, facilities) {
    const { entry } = bodyOf(subject);
    checkEntry(subject, entry);
    const { needsNode } = await bundleOf(subject, entry, undefined, facilities, new Cancellation());
    return needsNode && `\`${entry}\` ${needsNode}, so it runs under Node in a jail, and not in a cell.`;
  },

  async prepare(subject, facilities, preparation) {
    const { entry, returnsErrors } = bodyOf(subject);
    checkEntry(subject, entry);
    const bundle = await preparedBundle(subject, entry, facilities, preparation);
    const conclude = concluding(returnsErrors);
    if (bundle.format !== "cell")
      return maskSecretImports(
        bundle.secrets,
        (await import("./in-jail.js")).inJail(subject, bundle, facilities, conclude),
      );
    const mapStack = stackMapper(subject.skill.path, bundle.loadMap);
    return maskSecretImports(bundle.secrets, async (execution) => {
      const job = cellJob(
        execution,
        execution.cell.inspectPort === undefined ? bundle.code : withInlineMap(bundle, subject.skill.path),
        subject.action.name,
      );
      return conclude(await facilities.cells.run(execution.sandboxKey, job), execution, mapStack);
    });
  },
};
