interface Recorded<Call> {
  status: string;
  hasJournal: boolean;
  calls: Call[];
}

/** Finds the last failed nested call that has a journal. Unlike its workflow, such a call can be replayed with no effects. */
export function replayableFailure<Call extends Recorded<Call>>({ status, calls }: Call): Call | undefined {
  if (status !== "failed") return undefined;
  const failed = calls.filter((call) => call.status === "failed");
  return failed.map((call) => (call.hasJournal ? call : replayableFailure(call))).findLast(Boolean);
}
