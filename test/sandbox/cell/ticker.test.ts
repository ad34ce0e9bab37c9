import { availableParallelism } from "node:os";
import { afterEach, expect, test, vi } from "vitest";
import { everyTick, stayAwakeFor } from "../../../src/sandbox/ticker.js";

afterEach(() => vi.useRealTimers());

test("the host stays awake only for a lone call, and only until its answer or for a moment", () => {
  vi.useFakeTimers({ toFake: ["setImmediate", "performance"] });
  const awake = Number(availableParallelism() > 1);
  const [first, second] = [() => 1, () => 2];
  const stopFirst = everyTick(first);
  const turnsAfter = (change) => {
    stayAwakeFor(first);
    const before = vi.getTimerCount();
    change();
    vi.advanceTimersToNextTimer();
    return [before, vi.getTimerCount()];
  };
  const aMomentPasses = () => vi.spyOn(performance, "now").mockReturnValueOnce(performance.now() + 0.3);
  expect(turnsAfter(aMomentPasses)).toEqual([awake, 0]);
  const stopSecond = everyTick(second);
  expect(turnsAfter(stopSecond)).toEqual([0, 0]);
  expect(turnsAfter(stopFirst)).toEqual([awake, 0]);
});
