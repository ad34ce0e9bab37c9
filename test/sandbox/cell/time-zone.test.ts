import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { needs, REAL } from "../../support/processes.js";
import { BIN, World } from "../../support/world.js";

const CLOCK = "return [new Date(0).getHours(), Intl.DateTimeFormat().resolvedOptions().timeZone];";
const inZone = (TZ) => ({ env: { TZ } });

test.for(["Asia/Tokyo", ":Asia/Tokyo", "/usr/share/zoneinfo/Asia/Tokyo"])(
  "a cell has the zone of TZ=%s",
  async (zone) => {
    expect((await new World().skill("a", CLOCK).json(["run", "a"], inZone(zone))).output).toEqual([9, "Asia/Tokyo"]);
  },
);

test("without `TZ`, a cell and a jail have the system's zone", REAL, (context) => {
  needs(context, "bwrap");
  const world = new World({ "skills/s/SKILL.md": "---\nname: s\ndescription: S.\n---\n", "skills/s/a.sh": "" }).skill(
    "a",
    CLOCK,
  );
  const machine = [
    "--dev-bind",
    "/",
    "/",
    "--tmpfs",
    "/etc",
    "--symlink",
    "/usr/share/zoneinfo/Asia/Tokyo",
    "/etc/localtime",
  ];
  const options = { cwd: world.workspace, env: world.env({ TZ: undefined }), encoding: "utf8" };
  const cli = (...args) => execFileSync("bwrap", [...machine, process.execPath, BIN, ...args], options);
  expect(JSON.parse(cli("run", "a"))).toEqual([9, "Asia/Tokyo"]);
  expect(cli("exec", "s", "-y", "--", "date", "+%z")).toBe("+0900\n");
});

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
