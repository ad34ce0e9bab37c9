import { getPriority, setPriority } from "node:os";
import { parentPort, workerData } from "node:worker_threads";
import { toFailure } from "../../contract/errors.js";
import { profileOf } from "../../history/profile.js";
import { statsOf } from "../../history/stats.js";
import { Database } from "../../storage/database.js";
import { statsForCaller } from "./caller-view.js";
import type { StatsAnswer, StatsQuestion } from "./stats-thread.js";

/* The entry point of the worker thread that answers `/stats`. `StatsThread` starts it. */

const database = new Database(workerData as string);
// On Linux each thread has its own priority, so this lets the server's thread go first on a busy core.
if (process.platform === "linux") setPriority(Math.min(19, getPriority() + 10));

function answer({ filter, by, hasProfile, account }: StatsQuestion): StatsAnswer {
  try {
    const stats = statsOf(database, filter, by);
    const profile = hasProfile ? profileOf(database, filter) : undefined;
    return { json: JSON.stringify({ by, stats: account ? statsForCaller(stats, account, database) : stats, profile }) };
  } catch (error) {
    return { failure: toFailure(error) };
  }
}

parentPort?.on("message", (question: StatsQuestion) => parentPort?.postMessage(answer(question)));
