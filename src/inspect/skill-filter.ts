import type { SkillFilter } from "../catalog/browse.js";
import { KINDS } from "../contract/contract.js";
import { PERMISSION_KINDS } from "../contract/permission.js";
import { SCOPES } from "../contract/scope.js";
import { choiceOf } from "../history/read-filter.js";

/** Which skills to list, as a person types it in flags or in a query. */
export function readSkillFilter({ kind, scope, permission }: SkillFilter): SkillFilter {
  const read = (name: string, typed: string | undefined, choices: readonly string[]) =>
    typed === undefined ? undefined : choiceOf(name, typed, choices);
  return {
    kind: read("kind", kind, KINDS),
    scope: read("scope", scope, SCOPES),
    permission: read("permission", permission, [...PERMISSION_KINDS, "none"]),
  };
}
