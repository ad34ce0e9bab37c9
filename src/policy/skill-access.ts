import { posix } from "node:path";
import { looseName, parseReference, type Reference } from "../contract/reference.js";
import { checkNotDenied, type Grant, notGranted, targetsOf } from "./grant.js";

function subjectOf(reference: Reference): string {
  return "path" in reference ? posix.join(reference.path, "/") : looseName(reference.name);
}

/**
 * Checks a nested call, and returns the reference to use. That has the permission's spelling and range, so it finds the
 * approved skill.
 */
export function allowedSkill(grant: Grant, text: string): string {
  const needed = { kind: "skill", target: text } as const;
  const attempt = `call the skill \`${text}\``;
  checkNotDenied(grant, needed, attempt);
  if (grant.permissions.some(({ kind, target }) => kind === "skill" && target === text)) return text;
  const asked = parseReference(text);
  for (const granted of targetsOf(grant, "skill").map(parseReference)) {
    const isSameAction = granted.action === undefined || looseName(granted.action) === looseName(asked.action ?? "");
    if (subjectOf(granted) !== subjectOf(asked) || !isSameAction) continue;
    const action = asked.action === undefined ? "" : `:${asked.action}`;
    if ("path" in granted) return granted.path + action;
    const ranges = [granted.range, "name" in asked ? asked.range : undefined].filter((range) => range !== undefined);
    return granted.name + action + (ranges.length > 0 ? `@${[...new Set(ranges)].join(" ")}` : "");
  }
  throw notGranted(needed, attempt);
}
