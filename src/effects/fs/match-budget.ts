import { messageOf, SkillcellError } from "../../contract/errors.js";
import { withinTime } from "../../contract/time-bound.js";

/** Far more than a step takes with ordinary patterns, so the size of a tree alone never spends the budget. */
const FREE_MS = 50;
const BUDGET_MS = 1000;

/** Globs and ignore rules are a stranger's regular expressions. All the slow steps of one call share one budget. */
export class MatchBudget {
  #leftMs = BUDGET_MS;

  spend<Value>(pattern: string, step: () => Value): Value {
    const started = performance.now();
    let reason = "it takes too long to match";
    try {
      const done = withinTime(FREE_MS + this.#leftMs, step);
      if (done) return done.value;
    } catch (error) {
      reason = messageOf(error);
    } finally {
      this.#leftMs -= Math.min(this.#leftMs, Math.max(0, performance.now() - started - FREE_MS));
    }
    throw new SkillcellError("invalid_input", `Cannot search for \`${pattern.slice(0, 200)}\`: ${reason}.`, {
      hint: "Use a simpler pattern.",
    });
  }
}
