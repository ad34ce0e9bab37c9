import { Cancellation } from "../../contract/cancellation.js";
import type { Body } from "../../contract/contract.js";
import { isRecord } from "../../contract/json.js";
import { cellError } from "../cell-error.js";
import { cellJob } from "../cell-job.js";
import { checkEntry } from "../entry.js";
import type { Runner, Subject } from "../runner.js";
import { skillFailed } from "../thrown.js";
import { borrowedBy, bundleOf, preparedBundle } from "./bundles.js";
import type { Conclude } from "./in-jail.js";
import { maskSecretImports } from "./secret-imports.js";
import { stackMapper, withInlineMap } from "./stack.js";

const bodyOf = ({ action }: Pick<Subject, "action">) => action.body as Body & { kind: "js" };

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
