/** A longer delay overflows a timer, which then fires at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;
export const RESOLUTION_NS = 1000n;

export function monotonicNs(): bigint {
  return BigInt(Math.round(performance.now() * 1e6));
}

export function wallNs(ms = Date.now()): bigint {
  return BigInt(Math.round(ms * 1000)) * 1000n;
}

export function delayMs(ns: bigint): number {
  return Math.min(Math.ceil(Number(ns) / 1e6), MAX_DELAY_MS);
}

export async function sleepUntil(instant: bigint): Promise<void> {
  for (let left = instant - monotonicNs(); left > 0n; left = instant - monotonicNs())
    await new Promise((resolve) => setTimeout(resolve, delayMs(left)));
}
