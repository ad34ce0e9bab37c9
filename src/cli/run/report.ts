import type { Result } from "../../contract/result.js";
import { refusalLines } from "../../inspect/refusals.js";
import type { Report } from "../command.js";
import { printData, printJson, say, sayFailure } from "../terminal.js";
import { effectsInWords, usageInWords } from "./listeners.js";

export function resultReport(result: Result, verbose?: boolean, raw?: boolean): Report {
  const remarks = () => {
    const text = result.ok ? result.output : result.error.details.stdout;
    if (raw && typeof text === "string") printData(text);
    else if (result.ok) printJson(result.output);
    if (result.effects && (result.ok || result.effects.length > 0)) say(effectsInWords(result.effects));
    if (!result.ok) sayFailure(result.error, !raw);
    for (const line of refusalLines(result.run)) say(line, "warning");
    if (verbose) say(usageInWords(result.run));
  };
  return { data: result, remarks, failure: result.ok ? undefined : result.error };
}
