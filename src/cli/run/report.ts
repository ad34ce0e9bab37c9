import type { Result } from "../../contract/result.js";
import type { Report } from "../command.js";
import { printJson, sayFailure } from "../terminal.js";
import { sayEffects, sayUsage } from "./listeners.js";

export function resultReport(result: Result, verbose?: boolean): Report {
  const remarks = () => {
    if (result.ok) printJson(result.output);
    if (result.effects && (result.ok || result.effects.length > 0)) sayEffects(result.effects);
    if (!result.ok) sayFailure(result.error);
    if (verbose) sayUsage(result.run);
  };
  return { data: result, remarks, failure: result.ok ? undefined : result.error };
}
