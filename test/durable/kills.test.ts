/** @module-tag real */
import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { Encryption } from "../../src/storage/encryption.js";
import { act, undo, withService } from "../workflow/service.js";

const KILLS_EACH = 50;
const retry = { attempts: 3, delay: "4ms" };

/** `stage` orders the calls that cannot overlap. */
const flows = (fails) => ({
  "inner.yaml": {
    steps: [
      act("i1", { stage: 4 }, undo("undo i1", { stage: 7 })),
      act("i2", { stage: 5 }),
      act("i3", { stage: 6, fail: fails, retryable: true }, { retry }),
    ],
  },
  "flow.yaml": {
    steps: [
      act("first", { stage: 0 }, undo("undo first", { stage: 9 })),
      act("flaky", { stage: 1, fail: 2, retryable: true }, { retry }),
      act(
        "loop",
        { id: "item {{ item }}", stage: 2 },
        { each: "(1..6)", concurrency: 3, ...undo("undo {{ item }}", { stage: 8 }) },
      ),
      {
        parallel: [
          act("left", { stage: 3 }),
          act("right", { stage: 3, fail: true, retryable: true }, { retry, fallback: [{ value: 0 }] }),
        ],
      },
      { skill: "./inner.yaml" },
    ],
    result: "{{ steps }}",
  },
});

function seeded(seed) {
  let state = seed;
  return (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}

function query(world, sql) {
  const database = new Database(join(world.home, "skillcell.db"), { timeout: 10_000 });
  try {
    return database.prepare(sql).all();
  } finally {
    database.close();
  }
}

/** Items that run at once may be undone in any order. */
const essence = ({ output, error }) =>
  output ?? { ...error.details, undone: error.details.undone.toSorted(), code: error.code };

test.for([
  ["succeeds", false, 20261],
  ["fails and is undone", true, 20262],
])(`a run that %s comes to the same end through ${KILLS_EACH} kills`, { timeout: 400_000 }, async ([, fails, seed]) => {
  const random = seeded(seed);
  const { world, service } = await withService(flows(fails));
  const begin = ["run", "./flow.yaml", "--yes", "--json"];
  const unbroken = essence(JSON.parse((await world.cli(begin)).stdout));
  const allIds = new Set(service.ids());
  const stagesKilled = new Set();

  for (let kills = 0; kills < KILLS_EACH; ) {
    service.calls.length = 0;
    let [id, result, finished] = [undefined, undefined, []];
    while (!result) {
      const from = service.calls.length;
      const { child, done } = world.start(id ? ["runs", "resume", id, "--json"] : begin);
      const [fatal, isAnswered, delay] = [kills < KILLS_EACH ? from + 1 + random(7) : -1, random(4) > 0, random(12)];
      service.onCall = (call, answer) => {
        if (service.calls.length !== fatal || isAnswered) answer();
        if (service.calls.length !== fatal) return;
        stagesKilled.add(call.stage);
        setTimeout(() => child.kill("SIGKILL"), delay);
      };
      const { status, stdout } = await done;
      if (status === null) kills++;
      expect(
        service
          .ids()
          .slice(from)
          .filter((each) => finished.includes(each)),
      ).toEqual([]);
      const [row] = query(world, "SELECT id, state FROM workflow_runs ORDER BY id DESC LIMIT 1");
      if (stdout) result = JSON.parse(stdout);
      else if (row.state === "failed") result = await world.json(["runs", "show", row.id]);
      id = row?.id;
      const encryption = new Encryption(join(world.home, "skillcell.db.key"));
      finished = query(world, `SELECT value FROM checkpoints WHERE run = '${id}'`).map(
        ({ value }) => JSON.parse(encryption.decrypt(value))?.output?.id,
      );
    }
    const stages = service.calls.map(({ stage }) => stage);
    expect({ ...essence(result), resumable: undefined }).toEqual({ ...unbroken, resumable: undefined });
    expect([new Set(service.ids()), stages]).toEqual([allIds, stages.toSorted()]);
    expect([...allIds].filter((each) => service.keysOf(each).length > 1)).toEqual([]);
  }
  expect([...stagesKilled]).toEqual(expect.arrayContaining(fails ? [1, 2, 6, 8] : [1, 2, 3]));
});
