import type { ScriptAnalysis, ScriptFile } from "./model.js";
import { readOther } from "./other-script.js";
import { readPython } from "./python/script.js";

/*
 * Works out what a script takes and uses, without running it. `sources.ts` finds the scripts. `python/` analyses Python
 * from its syntax tree, and `other-script.ts` other languages by pattern. Both return a `ScriptAnalysis` (`model.ts`).
 */

/** Returns `undefined` for code that nests too deeply to be read. `sources` are all of the skill's scripts. */
export function analyseScript(
  source: ScriptFile,
  sources: ScriptFile[],
  hasRequirements: boolean,
  instructions: string,
): ScriptAnalysis | undefined {
  const { language } = source;
  const siblings = sources.filter((other) => other.language === language);
  try {
    return language === "python"
      ? readPython(source, siblings, hasRequirements)
      : readOther(source, language, siblings, instructions);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
