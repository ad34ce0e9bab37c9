import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Cancellation } from "../../../src/contract/cancellation.js";
import { ContentCache } from "../../../src/disk/content-cache.js";
import { emptyGrant } from "../../../src/policy/grant.js";
import { surveyGrant } from "../../../src/sandbox/jail/files/survey.js";
import { World } from "../../support/world.js";

vi.mock("node:fs", async (original) => {
  const real = await original();
  return { ...real, readdirSync: vi.fn(real.readdirSync), statfsSync: vi.fn(real.statfsSync) };
});

const [EXT4, FUSE] = [0xef53, 0x65735546];
const DEEP = "src/999/deep";

beforeEach((context) => {
  if (process.platform !== "linux") context.skip("the cache is used only on Linux");
  vi.useFakeTimers({ toFake: ["Date"] });
});
afterEach(() => vi.useRealTimers());

/** A workspace of 300 folders and more, whose files are as old as `ageMs`. */
function workspace(fileSystem, ageMs) {
  const world = new World({ [`${DEEP}/old.pem`]: "", [`${DEEP}/notes`]: "", [`${DEEP}/node_modules/a.js`]: "" });
  for (let n = 0; n < 300; n++) fs.mkdirSync(world.path(`src/${n}`));
  vi.setSystemTime(fs.statSync(world.path(DEEP)).ctimeMs + ageMs);
  vi.mocked(fs.statfsSync).mockReturnValue({ type: fileSystem });
  const grant = { ...emptyGrant(world.workspace), permissions: [{ kind: "fs-read", target: world.workspace }] };
  async function survey() {
    vi.mocked(fs.readdirSync).mockClear();
    const cache = new ContentCache(world.home);
    const { hidden, folders } = await surveyGrant(grant, [], "/none", new Cancellation(), { cache });
    return {
      hidden: hidden.map(({ path }) => path.slice(world.path(DEEP).length + 1)).sort(),
      items: folders.get(world.path(DEEP)).items(),
      wasListed: vi
        .mocked(fs.readdirSync)
        .mock.results.some(({ type, value }) => type === "return" && value.some(({ name }) => name === "old.pem")),
    };
  }
  return { world, survey };
}

test("an unchanged folder is not listed again, and gives the same result", async () => {
  const { survey } = workspace(EXT4, 60_000);
  const first = await survey();
  expect(first).toMatchObject({ hidden: ["old.pem"], wasListed: true });
  expect(await survey()).toEqual({ ...first, wasListed: false });
});

test.for([
  ["made", "touch .env", [".env"]],
  ["made by a rename", "mv notes id_rsa", ["id_rsa"]],
  ["made with the folder's time put back", "touch -r . ../time && touch .env && touch -r ../time .", [".env"]],
  ["a pipe in a file's place", "rm notes && mkfifo notes", ["notes"]],
  ["in a new folder", "mkdir new && touch new/.env", ["new/.env"]],
  ["in a generated folder", "touch node_modules/.npmrc", ["node_modules/.npmrc"]],
])("a secret is found after a cached search: %s", async ([, line, added]) => {
  const { world, survey } = workspace(EXT4, 60_000);
  await survey();
  // The clock here only seems to have moved, so the change waits for a later tick of the file system's own.
  execFileSync("sh", ["-c", `sleep 0.03; ${line}`], { cwd: world.path(DEEP) });
  expect((await survey()).hidden).toEqual([...added, "old.pem"].sort());
});

test.for([
  ["on a file system that may not keep change times", FUSE, 60_000],
  ["that has just changed", EXT4, 1000],
  ["whose time is in the future", EXT4, -60_000],
])("a folder %s is listed each time", async ([, fileSystem, ageMs]) => {
  const { survey } = workspace(fileSystem, ageMs);
  await survey();
  expect((await survey()).wasListed).toBe(true);
});
