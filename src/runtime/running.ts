import { SkillcellError } from "../contract/errors.js";
import type { Database } from "../storage/database.js";
import type { Call } from "./call.js";

const LOOK_MS = 250;
/** A call that lasts this long is put on disk, where other processes can see it and ask for its end. */
const LONG_MS = 500;

export const cancelledError = (): SkillcellError => new SkillcellError("cancelled", "The call was cancelled.");

/** Asks the process that has a run under way to end it. Gives false where none has. */
export function requestCancellation(database: Database, id: string): boolean {
  return database.run("UPDATE live_runs SET is_cancelled = 1 WHERE id = ?", id) > 0;
}

function* family(call: Call): Generator<Call> {
  yield call;
  for (const nested of call.nested?.keys() ?? []) yield* family(nested);
}

/** A runtime's outermost calls, while they run, with their ends. */
export class RunningCalls extends Map<Call, Promise<unknown>> {
  readonly #database: Database;
  #timer: NodeJS.Timeout | undefined;

  constructor(database: Database) {
    super();
    this.#database = database;
  }

  override set(call: Call, end: Promise<unknown>): this {
    this.#timer ??= setInterval(() => this.#look(), LOOK_MS).unref();
    return super.set(call, end);
  }

  find(id: string): Call | undefined {
    return [...this.keys()]
      .flatMap((call) => [...family(call)])
      .find(({ run, isElsewhere }) => run.id === id && !isElsewhere);
  }

  #look(): void {
    if (this.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      return;
    }
    try {
      for (const { recording, slot, options } of this.keys())
        if (slot && !options.simulation && recording.trail.elapsedMs > LONG_MS) recording.writeAhead();
      for (const { id } of this.#database.all<{ id: string }>("SELECT id FROM live_runs WHERE is_cancelled"))
        this.find(id)?.cancellation.cancel(cancelledError());
    } catch (error) {
      // History tells of a database that cannot be used, when the call's record is due.
      if (!(error instanceof SkillcellError)) throw error;
    }
  }
}
