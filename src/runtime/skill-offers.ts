import { toolOf } from "../catalog/tool.js";
import { entryPoints } from "../contract/contract.js";
import { parseReference } from "../contract/reference.js";
import type { SkillOffer } from "../effects/operation.js";
import { Call } from "./call.js";
import { resolveCall } from "./checks.js";
import { targetOf } from "../resolution/resolver.js";

/** What a prompt's model is shown of a skill. It is found just as a call of it would find it. */
export async function skillOffers(caller: Call, reference: string): Promise<SkillOffer[]> {
  const probe = new Call(caller.host, reference, caller.options, caller);
  const unwatch = caller.cancellation.watch((reason) => probe.cancellation.cancel(reason));
  const resolution = await resolveCall(probe).finally(unwatch);
  const { contract } = resolution.skill;
  const isOne = resolution.actionName !== undefined;
  const parsed = parseReference(reference);
  const [stem, range] = "path" in parsed ? [parsed.path, ""] : [parsed.name, parsed.range ? `@${parsed.range}` : ""];
  return (isOne ? [targetOf(resolution).action] : entryPoints(contract)).map((action) => {
    const { name, description, input } = toolOf(contract, action);
    const own = action.name === undefined ? "" : `:${action.name}`;
    return {
      name,
      description,
      input: input.schema,
      isWrapped: input.wrapper !== undefined,
      reference: stem + own + range,
    };
  });
}
