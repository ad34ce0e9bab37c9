import { allowedSkill } from "../policy/skill-access.js";
import type { Capability } from "./operation.js";

export const CAPABILITIES: Record<string, Capability> = {
  call(args, scope) {
    const named = args.text("skill");
    // A prompt needs no permission for its own commands and its handler.
    const reference = named.startsWith(":") ? named : allowedSkill(scope.grant, named);
    const timeoutMs = args.has("timeoutMs") ? args.count("timeoutMs") : undefined;
    return { run: () => scope.call(reference, args.any("input"), { step: args.any("step"), timeoutMs }) };
  },

  "call.describe"(args, scope) {
    const reference = allowedSkill(scope.grant, args.text("skill"));
    return { run: () => scope.describe(reference) };
  },
};
