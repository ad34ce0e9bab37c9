/** What a sandbox has used since it started. */
export interface Sample {
  cpuMs: number;
  /** In bytes. */
  memory: number;
}

export interface Meter {
  /** A quick look, for the end of each call. It may leave out other threads' CPU time. Throws if it cannot see. */
  quickSample(): Sample;
  /** A full look. `isFirst` marks the first one since a call began. */
  sample(isFirst: boolean): Sample;
  close(): void;
}
