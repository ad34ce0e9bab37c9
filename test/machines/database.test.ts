import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { World } from "../support/world.js";

test("an emptied database gets one warning, and a new one that several commands make at once gets none", async () => {
  const world = new World();
  const list = () => world.cli(["runs", "list", "--json"]);
  const quiet = { status: 0, stderr: "" };
  expect(await Promise.all([list(), list(), list()])).toMatchObject([quiet, quiet, quiet]);
  truncateSync(join(world.home, "skillcell.db"));
  expect(await list()).toMatchObject({ status: 0, stderr: expect.stringContaining("skillcell.db` was emptied") });
  expect(await list()).toMatchObject(quiet);
});
