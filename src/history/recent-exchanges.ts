import { KB } from "../contract/units.js";

/** A login usually comes first, and the request that failed comes last. */
const KEPT = { first: 32, last: 32, bytes: 64 * KB };

interface Exchange {
  args: Record<string, unknown>;
  answer?: unknown;
}

const isSmall = (value: unknown): boolean =>
  !(typeof value === "string" || value instanceof Uint8Array) || value.length <= KEPT.bytes;

/**
 * Holds some of a call's requests and answers until it ends. Its error or its log may quote a credential from one, such as
 * the token that a login returned. They are searched only then, so that other calls do not pay for the search.
 */
export class RecentExchanges {
  readonly #exchanges: Exchange[] = [];

  watch(operation: string, args: Record<string, unknown>, answer: Promise<unknown>): void {
    if (operation.startsWith("fs.") && operation !== "fs.readFile") return;
    const exchange: Exchange = { args: isSmall(args.body) ? args : {} };
    if (this.#exchanges.push(exchange) > KEPT.first + KEPT.last) this.#exchanges.splice(KEPT.first, 1);
    const keep = (value: unknown) => {
      if (isSmall(value)) exchange.answer = value;
    };
    answer.then(keep, () => undefined);
  }

  /** Calls `visit` with each request and answer. A body's chunks are joined, since a token may lie across two. */
  scan(visit: (value: unknown) => void): void {
    for (const { args, answer } of this.#exchanges) visit([args, answer instanceof Uint8Array ? undefined : answer]);
    for (const body of this.#bodies()) visit(body);
  }

  /** Calls `visit` with only the responses that contain one of these words. */
  scanHolding(words: string[], visit: (value: unknown) => void): void {
    for (const body of this.#bodies()) if (words.some((word) => body.includes(word))) visit(body);
  }

  #bodies(): Buffer[] {
    const bodies = new Map<unknown, Uint8Array[]>();
    for (const { args, answer } of this.#exchanges)
      if (answer instanceof Uint8Array) bodies.set(args.handle, [...(bodies.get(args.handle) ?? []), answer]);
    return Array.from(bodies.values(), (chunks) => Buffer.concat(chunks));
  }
}
