import { encoder, randomBytes } from "../bytes.js";
import { monotonicNs, RESOLUTION_NS, sleepUntil, wallNs } from "../clock.js";
import { refuse } from "../file-error.js";
import type { Import, Process } from "../process.js";

const [SUBSCRIPTION_BYTES, EVENT_BYTES] = [48, 32];
const [CLOCK_EVENT, WALL_CLOCK, ABSOLUTE_TIME] = [0, 0, 1];

/** The pair of imports that hands over a list of strings. */
function stringList(name: string, listOf: (process: Process) => string[]): Record<string, Import> {
  const encoded = (process: Process) => listOf(process).map((text) => encoder.encode(`${text}\0`));
  return {
    [`${name}_sizes_get`](process: Process, count: number, size: number) {
      const items = encoded(process);
      process.memory.setU32(count, items.length);
      process.memory.setU32(
        size,
        items.reduce((sum, item) => sum + item.length, 0),
      );
    },
    [`${name}_get`](process: Process, pointers: number, buffer: number) {
      let next = buffer;
      for (const [at, item] of encoded(process).entries()) {
        process.memory.setU32(pointers + 4 * at, next);
        process.memory.bytes(next, item.length).set(item);
        next += item.length;
      }
    },
  };
}

function timeOf(clock: number): bigint {
  return clock === WALL_CLOCK ? wallNs() : monotonicNs();
}

/** Only a clock subscription has a due time, because descriptors are always ready. */
function readSubscription(view: DataView): { userdata: bigint; type: number; due: bigint } {
  const [userdata, type] = [view.getBigUint64(0, true), view.getUint8(8)];
  if (type !== CLOCK_EVENT) return { userdata, type, due: 0n };
  const since = view.getUint16(40, true) & ABSOLUTE_TIME ? timeOf(view.getUint32(16, true)) : 0n;
  return { userdata, type, due: monotonicNs() + view.getBigUint64(24, true) - since };
}

/** No descriptor is a socket, since a module can neither create nor inherit one. */
function notASocket({ descriptors }: Process, fd: number): never {
  descriptors.get(fd);
  refuse("ENOTSOCK");
}

export const SYSTEM_IMPORTS: Record<string, Import> = {
  ...stringList("args", ({ session }) => session.call.args),
  ...stringList("environ", ({ session }) => Object.entries(session.context.env).map((pair) => pair.join("="))),

  async poll_oneoff({ memory }, pointer: number, events: number, count: number, result: number) {
    if (count === 0) refuse("EINVAL");
    const subscriptions = Array.from({ length: count }, (_item, at) =>
      readSubscription(memory.view(pointer + at * SUBSCRIPTION_BYTES, SUBSCRIPTION_BYTES)),
    );
    await sleepUntil(subscriptions.reduce((first, each) => (each.due < first.due ? each : first)).due);
    const ready = subscriptions.filter(({ due }) => due <= monotonicNs());
    memory.bytes(events, ready.length * EVENT_BYTES).fill(0);
    for (const [at, { userdata, type }] of ready.entries()) {
      const event = memory.view(events + at * EVENT_BYTES, EVENT_BYTES);
      event.setBigUint64(0, userdata, true);
      event.setUint8(10, type);
    }
    memory.setU32(result, ready.length);
  },

  clock_res_get: ({ memory }, _clock: number, result: number) => memory.setU64(result, RESOLUTION_NS),
  clock_time_get: ({ memory }, clock: number, _precision: bigint, result: number) =>
    memory.setU64(result, timeOf(clock)),
  random_get: ({ memory }, pointer: number, length: number) => memory.bytes(pointer, length).set(randomBytes(length)),
  proc_exit: ({ session }, status: number) => session.stop({ how: "exit", status }),
  proc_raise: ({ session }, signal: number) => session.stop({ how: "trap", message: `it raised signal ${signal}` }),
  sched_yield: () => 0,
  sock_accept: notASocket,
  sock_recv: notASocket,
  sock_send: notASocket,
  sock_shutdown: notASocket,
};
