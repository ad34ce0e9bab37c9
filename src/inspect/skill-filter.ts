import type { SkillFilter } from "../catalog/browse.js";
import { KINDS } from "../contract/contract.js";
import { PERMISSION_KINDS } from "../contract/permission.js";
import { SCOPES } from "../contract/scope.js";
import { choiceOf } from "../history/read-filter.js";

/** Checks the filters of a listing, as typed in flags or in a query string. */
export function readSkillFilter({ kind, scope, permission }: SkillFilter): SkillFilter {
  const read = (name: string, typed: string | undefined, choices: readonly string[]) =>
    typed === undefined ? undefined : choiceOf(name, typed, choices);
  return {
    kind: read("kind", kind, KINDS),
    scope: read("scope", scope, SCOPES),
    permission: read("permission", permission, [...PERMISSION_KINDS, "none"]),
  };
}
