import { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import { StepFailure } from "./failure.js";

/** Runs tasks at once. The first to fail cancels the rest, and its error is thrown when all have ended. */
export async function together(
  tasks: ((cancellation: Cancellation) => Promise<unknown>)[],
  outer: Cancellation,
): Promise<void> {
  const inner = new Cancellation();
  const unwatch = outer.watch((reason) => inner.cancel(reason));
  const errors: unknown[] = [];
  const fail = (error: unknown) => {
    errors.push(error);
    inner.cancel(new SkillcellError("cancelled", "A step beside it failed."));
  };
  await Promise.all(tasks.map((task) => task(inner).catch(fail)));
  unwatch();
  // An engine that halts has the last word: nothing may be undone then.
  if (errors.length > 0) throw errors.find((error) => !(error instanceof StepFailure)) ?? errors[0];
}
