/** The error of a `result`, in the form that a transpiled component takes. */
export class ResultError extends Error {
  readonly payload: unknown;

  constructor(payload?: unknown) {
    super("An import failed.");
    this.payload = payload;
  }
}

export class Pollable {
  readonly isReady: () => boolean;
  readonly #wait: () => Promise<unknown> | undefined;

  /** `wait` settles once `isReady` holds. */
  constructor(isReady: () => boolean = () => true, wait: () => Promise<unknown> | undefined = () => undefined) {
    this.isReady = isReady;
    this.#wait = wait;
  }

  /** Yields to the event loop, because a component that only polls would otherwise never receive a reply. */
  async ready(): Promise<boolean> {
    if (!this.isReady()) await new Promise((resolve) => setTimeout(resolve));
    return this.isReady();
  }

  async block(): Promise<void> {
    if (!this.isReady()) await this.#wait();
  }
}

export async function poll(pollables: Pollable[]): Promise<Uint32Array> {
  if (pollables.length === 0) throw new WebAssembly.RuntimeError("it polled an empty list");
  await Promise.race(pollables.map((each) => each.block()));
  return Uint32Array.from(pollables.flatMap((each, at) => (each.isReady() ? [at] : [])));
}
