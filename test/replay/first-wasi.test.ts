import { join } from "node:path";
import { extract } from "tar";
import { expect, test } from "vitest";
import { World } from "../support/world.js";

test("a WASI run that release 0.1.0 recorded still replays, with its reads, writes and renames", async () => {
  const world = new World();
  extract({
    sync: true,
    cwd: world.root,
    file: join(import.meta.dirname, "first-wasi/files.tgz"),
    preserveOwner: false,
  });
  expect(await world.json(["runs", "replay", "01a2cb7b-bec6-7d8c-8b4f-9dc479049cb2"])).toMatchObject({
    error: { message: expect.stringContaining("recorded 8 1 0 0") },
    replay: { same: true },
  });
});
