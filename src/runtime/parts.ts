import { posix } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { partsOf } from "../contract/prompt.js";
import { checkNotDenied } from "../policy/grant.js";
import type { Call } from "./call.js";
import { type Resolution, targetOf } from "../resolution/resolver.js";

/** A part of the calling prompt. It is the same skill, so it shares that one's verified files and its approval. */
export function resolvePart(parent: Call, reference: string): Resolution {
  const resolution = parent.resolution as Resolution;
  const target = targetOf(resolution);
  target.parts ??= partsOf(target.action).map((action) => ({
    ...resolution,
    target: { name: `${target.name}:${action.name}`, action },
  }));
  const part = target.parts.find((each) => `:${each.target?.action.name}` === reference);
  if (!part?.target || !parent.authority)
    throw new SkillcellError("not_found", `\`${target.name}\` has no tool \`${reference.slice(1, 100)}\`.`);
  const { body } = part.target.action;
  for (const [word] of (body.kind === "process" && body.pipeline) || []) {
    const program = String(word).replace(/^\{\{.*?\}\}/, ".");
    for (const name of [program, posix.basename(program)])
      checkNotDenied(parent.authority.grant, { kind: "exec", target: name }, `run \`${program}\``);
  }
  return part;
}
