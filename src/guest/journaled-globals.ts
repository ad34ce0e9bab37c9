import { CallReadings, reading } from "./readings.js";

/* Wraps the clocks and the sources of randomness, so that their values pass through the call's journal. */

function journalDate(): void {
  const { now } = Date;
  Date.now = () => reading("date", now());
  const journaled = new Proxy(Date, {
    construct: (target, args, newTarget) =>
      Reflect.construct(target, args.length > 0 ? args : [reading("date", now())], newTarget),
    apply: (target) => new target(reading("date", now())).toString(),
  });
  Date.prototype.constructor = journaled;
  globalThis.Date = journaled;
}

/**
 * Replaces `Math.random` with the SFC32 generator, seeded anew for each call, so that the journal stores only the seed.
 */
function journalRandom(): void {
  const { random } = Math;
  const state = new Uint32Array(4);
  let seededFor: CallReadings | undefined;
  function next(): number {
    const [a = 0, b = 0, c = 0, counter = 0] = [state[0], state[1], state[2], state[3]];
    const result = (a + b + counter) >>> 0;
    state[0] = b ^ (b >>> 9);
    state[1] = c + (c << 3);
    state[2] = ((c << 21) | (c >>> 11)) + result;
    state[3] = counter + 1;
    return result;
  }
  Math.random = () => {
    if (!CallReadings.current) return random();
    if (seededFor !== CallReadings.current) {
      seededFor = CallReadings.current;
      const seed = reading("seed", Array.from(state, () => Math.floor(random() * 2 ** 32)).join());
      state.set(seed.split(",").map(Number));
    }
    return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
  };
}

function journalCrypto(real: Crypto): Crypto {
  const [fill, uuid] = [real.getRandomValues.bind(real), real.randomUUID.bind(real)];
  real.randomUUID = () => reading("uuid", uuid());
  real.getRandomValues = ((array: Uint8Array<ArrayBuffer>) => {
    const bytes = new Uint8Array(fill(array).buffer, array.byteOffset, array.byteLength);
    const text = reading("bytes", String.fromCharCode(...bytes));
    for (let at = 0; at < Math.min(text.length, bytes.length); at++) bytes[at] = text.charCodeAt(at);
    return array;
  }) as Crypto["getRandomValues"];
  return real;
}

export function journalGlobals(): void {
  journalDate();
  journalRandom();
  const elapsed = performance.now.bind(performance);
  performance.now = () => reading("clock", elapsed());
  // Reading `crypto` loads a part of Deno, so it is wrapped only when a skill first uses it.
  const { get, value } = Object.getOwnPropertyDescriptor(globalThis, "crypto") ?? {};
  let wrapped: Crypto | undefined;
  Object.defineProperty(globalThis, "crypto", {
    get: () => (wrapped ??= journalCrypto(get?.call(globalThis) ?? value)),
    configurable: true,
  });
}
