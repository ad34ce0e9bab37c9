import { type Limits, limitExceeded } from "../../contract/limits.js";

/** The turns and tokens that one call has used, including its nested calls. */
export interface Account {
  limits: Limits;
  turns: number;
  tokens: number;
  /** The tokens reserved for each request in progress, keyed by a promise that resolves when the request ends. */
  reserved: Map<Promise<void>, number>;
}

interface Allowance {
  /** The most tokens that the answer may use. */
  maxTokens: number;
  /** The limits that lowered `maxTokens` below the wanted number, if any did. */
  heldBy: Limits | undefined;
  settle(used: number): void;
}

export function countTurn(accounts: Account[]): void {
  const spent = accounts.find(({ limits, turns }) => turns >= (limits.turns ?? Number.POSITIVE_INFINITY));
  if (spent) throw limitExceeded("turns", spent.limits);
  for (const account of accounts) account.turns++;
}

function roomIn({ limits, tokens, reserved }: Account): number {
  return [...reserved.values()].reduce(
    (room, held) => room - held,
    (limits.tokens ?? Number.POSITIVE_INFINITY) - tokens,
  );
}

/** Reserves tokens in a call and all its ancestors, so that concurrent requests cannot exceed a limit together. */
export async function reserve(accounts: Account[], input: number, wanted: number): Promise<Allowance> {
  const busy = () => accounts.find((each) => each.reserved.size > 0 && roomIn(each) < input + wanted);
  for (let account = busy(); account; account = busy()) await Promise.race(account.reserved.keys());
  const tightest = accounts.reduce((least, each) => (roomIn(each) < roomIn(least) ? each : least));
  const maxTokens = Math.min(wanted, roomIn(tightest) - input);
  if (maxTokens < 1) throw limitExceeded("tokens", tightest.limits);
  let release = (): void => undefined;
  const end = new Promise<void>((resolve) => (release = resolve));
  for (const { reserved } of accounts) reserved.set(end, input + maxTokens);
  const settle = (used: number) => {
    for (const account of accounts) {
      account.reserved.delete(end);
      account.tokens += used;
    }
    release();
  };
  return { maxTokens, heldBy: maxTokens < wanted ? tightest.limits : undefined, settle };
}

export function checkTokens(accounts: Account[]): void {
  const over = accounts.find(({ limits, tokens }) => tokens > (limits.tokens ?? Number.POSITIVE_INFINITY));
  if (over) throw limitExceeded("tokens", over.limits);
}
