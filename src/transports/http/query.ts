import { SkillcellError } from "../../contract/errors.js";
import { listOf } from "../../contract/nearest.js";
import { choiceOf } from "../../history/read-filter.js";
import type { RequestContext } from "./context.js";

/**
 * Parses the query, and rejects unknown parameters. Otherwise a misspelt or unsupported `dryRun` would run for real.
 */
export function queryOf<Name extends string>(
  { incoming: { url = "" } }: RequestContext,
  known: readonly Name[],
): Partial<Record<Name, string>> {
  const query: Partial<Record<string, string>> = {};
  if (!url.includes("?")) return query;
  for (const [name, value] of new URLSearchParams(url.slice(url.indexOf("?")))) {
    if (!known.includes(name as Name)) {
      throw new SkillcellError("usage", `\`${name.slice(0, 100)}\` is not a parameter of this route.`, {
        hint: known.length > 0 ? `It takes ${listOf(known)}.` : "It takes none. `POST /skills/<name>/execute` does.",
      });
    }
    if ((query[name] ?? value) !== value) throw new SkillcellError("usage", `\`${name}\` is given two values.`);
    query[name] = value;
  }
  return query;
}

export function isOn(name: string, typed = "false"): boolean {
  const word = ["", "1"].includes(typed) ? "true" : typed === "0" ? "false" : typed.toLowerCase();
  return choiceOf(name, word, ["true", "false"]) === "true";
}
