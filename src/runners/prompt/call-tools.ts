import type { CommandTool, SkillTool } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { advertiseInput } from "../../contract/object-schema.js";
import type { SkillOffer } from "../../effects/operation.js";
import type { Execution } from "../runner.js";
import type { PromptTool } from "./tool.js";

interface Ending {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export function commandTool({ name, description, input }: CommandTool, { perform }: Execution): PromptTool {
  return {
    name,
    description,
    input: advertiseInput(input).schema,
    isCall: true,
    async use(given) {
      const {
        exitCode,
        stdout = "",
        stderr = "",
      } = (await perform("call", { skill: `:${name}`, input: given })) as Ending;
      // Standard error comes first, so that truncation never hides it. In a pipeline it is the only sign that an
      // earlier program failed.
      const text = stderr.trim() ? `Standard error: ${stderr.trim().slice(-2000)}\n${stdout}` : stdout;
      if (!exitCode) return text;
      throw new SkillcellError("skill_failed", `The command ended with status ${exitCode}.\n${text}`.trimEnd());
    },
  };
}

/** Returns one tool for each entry point that the reference covers. A skill that the user denied is left out. */
export async function skillTools(tool: SkillTool, { perform, log }: Execution): Promise<PromptTool[]> {
  const offers = (await perform("call.describe", { skill: tool.skill }).catch((error: unknown) => {
    if (!(error instanceof SkillcellError) || error.code !== "permission_denied") throw error;
    log({ level: "warn", message: `${error.message} The model does not get that tool.` });
    return [];
  })) as SkillOffer[];
  return offers.map(({ reference: skill, isWrapped, ...offer }) => ({
    ...offer,
    ...(offers.length === 1 && { name: tool.name ?? offer.name, description: tool.description ?? offer.description }),
    isCall: true,
    async use(given) {
      const output = await perform("call", {
        skill,
        input: isWrapped ? given.input : given,
        timeoutMs: tool.timeoutMs,
      });
      return typeof output === "string" ? output : JSON.stringify(output);
    },
  }));
}
