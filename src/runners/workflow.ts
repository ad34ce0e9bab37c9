import type { Body } from "../contract/contract.js";
import type { Runner } from "./runner.js";

/** A workflow has no code and no sandbox. Each of its steps is a nested call. */
export const workflowRunner: Runner = {
  async prepare({ action }) {
    const { workflow } = action.body as Body & { kind: "workflow" };
    return (execution) => execution.runSteps(workflow);
  },
};
