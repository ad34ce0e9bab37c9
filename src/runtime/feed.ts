import type { LogEntry, Progress } from "../contract/result.js";

export type FeedEvent = { type: "log"; data: LogEntry } | { type: "progress"; data: Progress };

const KEPT_LOGS = 200;

/** What an outermost call and those under it say, for whoever starts to listen while it runs. */
export class Feed {
  readonly #logs: FeedEvent[] = [];
  readonly #followers = new Set<(event: FeedEvent) => void>();
  #progress: FeedEvent | undefined;

  add(event: FeedEvent): void {
    if (event.type === "progress") this.#progress = event;
    else if (this.#logs.push(event) > KEPT_LOGS) this.#logs.shift();
    for (const follower of this.#followers) follower(event);
  }

  /** Tells first of the newest logs and progress. The result stops following. */
  follow(follower: (event: FeedEvent) => void): () => void {
    for (const event of [...this.#logs, ...(this.#progress ? [this.#progress] : [])]) follower(event);
    this.#followers.add(follower);
    return () => this.#followers.delete(follower);
  }
}
