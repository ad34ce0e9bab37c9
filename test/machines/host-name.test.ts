import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Database } from "../../src/storage/database.js";
import { World } from "../support/world.js";
import { act, withService } from "../workflow/service.js";

const RENAME = `require("os").hostname = () => "old-name";`;
/** Another container has its own process ids, so that the owner's id names a live process here. */
const MOVE = `${RENAME}
  const fs = require("fs"), { readlinkSync, statSync } = fs;
  fs.readlinkSync = (path, ...more) => path === "/proc/self/ns/pid" ? "pid:[1]" : readlinkSync(path, ...more);
  fs.statSync = (path, ...more) => statSync(path === "/private/var/db" ? "/" : path, ...more);
  Object.defineProperty(process, "pid", { value: ${process.pid} });`;

test.for([
  ["under another host name", RENAME],
  ["in another container", MOVE],
])("a run that crashed %s can be resumed, and not before it crashed", async ([, preload]) => {
  const { world, service } = await withService({
    "flow.yaml": { steps: [act("a"), act("b", { hang: true })] },
    "../elsewhere.cjs": `${preload}\nrequire("module").syncBuiltinESMExports();`,
  });
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(world.path("../elsewhere.cjs"))}` };
  const first = world.start(["run", "./flow.yaml", "--yes"], { env });
  onTestFinished(() => first.child.kill("SIGKILL"));
  await expect.poll(() => service.ids(), { timeout: 60_000 }).toContain("b");
  const { id } = (await world.json(["runs", "list"])).runs.find(({ skill }) => skill === "flow");
  expect((await world.json(["runs", "resume", id, "--yes"])).error.code).toBe("conflict");
  first.child.kill("SIGKILL");
  await first.done;
  service.release("b");
  expect((await world.json(["runs", "resume", id, "--yes"])).error).toBeUndefined();
  expect(service.ids()).toEqual(["a", "b", "b"]);
});

test("an owner is alive while it holds its lock, and a sweep removes only the locks that nobody holds", () => {
  const world = new World({ "../home/locks/processes/killed": "" });
  const [owner, other] = [new Database(world.home), new Database(world.home)];
  const lock = JSON.parse(owner.presence.lockedName()).at(-1);
  const isAlive = (name) => other.presence.isAlive(JSON.stringify(["elsewhere", 1, "", "other machine", name]));
  expect([isAlive(lock), isAlive("killed"), isAlive("swept")]).toEqual([true, false, false]);
  other.presence.sweep(Date.now() + 3600e3);
  expect(readdirSync(join(world.home, "locks/processes"))).toEqual([lock]);
  owner.close();
  expect([isAlive(lock), existsSync(join(world.home, "locks/processes", lock))]).toEqual([false, false]);
});
