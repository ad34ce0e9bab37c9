import { allowedSkill } from "../policy/skill-access.js";
import type { Capability } from "./operation.js";

export const CAPABILITIES: Record<string, Capability> = {
  call(args, scope) {
    const reference = allowedSkill(scope.grant, args.text("skill"));
    return { run: () => scope.call(reference, args.any("input"), args.any("step")) };
  },
};
