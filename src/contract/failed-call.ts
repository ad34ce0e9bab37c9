interface Recorded<Call> {
  status: string;
  hasJournal: boolean;
  calls: Call[];
}

/** The last call under a run that failed and has a journal. Unlike a workflow, it can be replayed with no effect. */
export function replayableFailure<Call extends Recorded<Call>>({ status, calls }: Call): Call | undefined {
  if (status !== "failed") return undefined;
  const failed = calls.filter((call) => call.status === "failed");
  return failed.map((call) => (call.hasJournal ? call : replayableFailure(call))).findLast(Boolean);
}
