/** What a sandbox has used since it started. */
export interface Sample {
  cpuMs: number;
  /** In bytes. */
  memory: number;
}

export interface Meter {
  /**
   * Takes a cheap sample, for the end of each call. It may omit other threads' CPU time. Throws if usage cannot be
   * read.
   */
  quickSample(): Sample;
  /** Takes a full sample. `isFirst` marks the first sample of a call. */
  sample(isFirst: boolean): Sample;
  close(): void;
}
