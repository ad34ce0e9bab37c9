import type { JsonSchema } from "../../contract/contract.js";
import { messageOf } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import type { Answer, Turn } from "../../contract/model.js";
import { validatorFor } from "../../disk/validators.js";
import { checkNamed } from "../../policy/grant.js";
import type { Args, Capability, EffectScope, Operation } from "../operation.js";
import { type AnswerFormat, converse } from "./conversation.js";
import { DRY_RUN_TEXT, placeholderFor } from "./placeholder.js";
import { countTurn } from "./spending.js";

function checkGranted({ grant }: EffectScope): void {
  checkNamed(grant, { kind: "llm" }, "use a model");
}

function turnOperation(turn: Turn, scope: EffectScope): Operation {
  checkGranted(scope);
  countTurn(scope.models.accounts());
  return {
    effect: { type: "llm", target: scope.models.chosen ?? "" },
    run: async () => scope.use((await import("./session.js")).ModelSession).answer(turn),
    pretend: (): Answer => ({
      text: turn.schema === undefined ? DRY_RUN_TEXT : JSON.stringify(placeholderFor(turn.schema)),
      calls: [],
    }),
  };
}

async function formOf(args: Args, { jailSetup }: EffectScope): Promise<AnswerFormat | undefined> {
  if (!args.has("schema")) return undefined;
  const schema = args.any("schema") as JsonSchema;
  if (!isRecord(schema)) args.refuse("schema", "a JSON Schema");
  const check = await validatorFor(schema, true, jailSetup.contentCache).catch((error: unknown) =>
    args.refuse("schema", `a JSON Schema (${messageOf(error)})`),
  );
  return { schema, isText: false, check };
}

export const CAPABILITIES: Record<string, Capability> = {
  /** One model request made by a prompt skill. */
  "llm.turn"(args, scope) {
    const list = (name: string) => (Array.isArray(args.any(name)) ? args.any(name) : args.refuse(name, "an array"));
    const turn = { system: args.text("system"), messages: list("messages"), tools: list("tools") };
    return turnOperation(
      { ...turn, schema: args.any("schema"), isCorrection: args.any("isCorrection") } as Turn,
      scope,
    );
  },

  "llm.generate"(args, scope) {
    checkGranted(scope);
    const prompt = args.text("prompt").trim() ? args.text("prompt") : args.refuse("prompt", "some text");
    const system = args.has("system") ? args.text("system") : "";
    const ask = (turn: Turn) => scope.carryOut(() => turnOperation(turn, scope), "llm.turn", turn) as Promise<Answer>;
    return {
      async run() {
        const form = await formOf(args, scope);
        const { text, value } = await converse({ system, prompt, form, ask });
        return form ? { text, object: value } : { text };
      },
    };
  },
};
