import { Cancellation } from "../../contract/cancellation.js";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import { isRecord, toJson } from "../../contract/json.js";
import { MAX_INPUT_BYTES, MAX_VALUE_DEPTH } from "../../contract/limits.js";
import type { Service } from "../../contract/service.js";
import { checkNamed } from "../../policy/grant.js";
import { type Capability, callEnded, type EffectScope, type Operation, type Resource } from "../operation.js";
import { sendEmail } from "./email.js";

/** Tells the services that a call has ended. */
class Lifetime extends Cancellation implements Resource {
  close(): void {
    this.cancel(callEnded());
  }
}

async function serve(name: string, method: () => unknown): Promise<unknown> {
  try {
    return toJson(await method(), { depth: MAX_VALUE_DEPTH, size: MAX_INPUT_BYTES }).value;
  } catch (error) {
    const retryable = isRecord(error) && error.retryable === true;
    const details = { type: "service_failed", service: name };
    throw new SkillcellError("skill_failed", `The service \`${name}\` failed: ${messageOf(error)}`, {
      retryable,
      details,
    });
  }
}

function addedService(
  service: Service | undefined,
  name: string,
  method: string,
  input: unknown,
  scope: EffectScope,
): Operation {
  const isThere = service && typeof service[method] === "function" && !(method in Object.prototype);
  if (!isThere && !scope.isMocked) {
    throw new SkillcellError("requirement_missing", `There is no service \`${name}.${method.slice(0, 100)}\`.`, {
      hint: "`email.send` is built in. A program adds others with `createRuntime({ services })`.",
    });
  }
  return {
    effect: { type: "service", target: `${name}.${method}` },
    run: () =>
      serve(name, () => service?.[method]?.(input, { ...scope.services.call, signal: scope.use(Lifetime).signal })),
    pretend: () => null,
  };
}

export const CAPABILITIES: Record<string, Capability> = {
  service(args, scope) {
    const [name, method, input] = [args.text("service"), args.text("method"), args.any("input")];
    checkNamed(scope.grant, { kind: "service", target: name }, `use the service \`${name.slice(0, 100)}\``);
    const { added } = scope.services;
    const service = Object.hasOwn(added, name) ? added[name] : undefined;
    const isBuiltIn = !service && name === "email" && method === "send";
    return isBuiltIn ? sendEmail(input, scope, scope.use(Lifetime)) : addedService(service, name, method, input, scope);
  },
};
