import type { Call } from "../runtime/call.js";
import type { DurableRun } from "./durable-run.js";

/** Runs the steps of outermost workflows on other machines. The call itself is still checked and recorded here. */
export interface RemoteEngine {
  /** What a command needs to reach the same engine, such as `--temporal localhost:7233`. */
  readonly flag: string;
  /** Throws if the call has terms that cannot hold there. */
  check(call: Call): void;
  /** Starts the run or takes it up, and gives its output. It sets the run's `stateOnFailure`. */
  run(call: Call, run: DurableRun): Promise<unknown>;
}
