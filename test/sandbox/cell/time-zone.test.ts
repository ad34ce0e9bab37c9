import { expect, test } from "vitest";
import { World } from "../../support/world.js";

const CLOCK = "return [new Date(0).getHours(), Intl.DateTimeFormat().resolvedOptions().timeZone];";
const inZone = (TZ) => ({ env: { TZ } });

test.for(["Asia/Tokyo", ":Asia/Tokyo", "/usr/share/zoneinfo/Asia/Tokyo"])(
  "a cell has the zone of TZ=%s",
  async (zone) => {
    expect((await new World().skill("a", CLOCK).json(["run", "a"], inZone(zone))).output).toEqual([9, "Asia/Tokyo"]);
  },
);

test("a result that was cached in one zone is not reused in another", async () => {
  const world = new World().skill("a", CLOCK, { cache: "1h" });
  await world.json(["run", "a"], inZone("Asia/Tokyo"));
  expect((await world.json(["run", "a"], inZone("Europe/Berlin"))).output).toEqual([1, "Europe/Berlin"]);
});

test("a replay has the recorded zone", async () => {
  const world = new World().skill("a", CLOCK);
  await world.json(["run", "a", "--record"], inZone("Asia/Tokyo"));
  const replayed = await world.json(["runs", "replay", "last"], inZone("Europe/Berlin"));
  expect(replayed).toMatchObject({ output: [9, "Asia/Tokyo"], replay: { same: true } });
});

test("a test case runs in UTC, or in the zone that it names", async () => {
  const world = new World().skill("a", CLOCK).write({
    "skills/a/tests/utc.yaml": { name: "utc", expect: { output: [0, "UTC"] } },
    "skills/a/tests/tokyo.yaml": { name: "tokyo", timezone: "Asia/Tokyo", expect: { output: [9, "Asia/Tokyo"] } },
  });
  const { status, stdout } = await world.cli(["test", "a"], inZone("Europe/Berlin"));
  expect([status, stdout]).toEqual([0, "ok      a: tokyo\nok      a: utc\n"]);
});
