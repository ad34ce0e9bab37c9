import { symlinkSync } from "node:fs";
import { PassThrough } from "node:stream";
import { setImmediate, setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { Cancellation } from "../../src/contract/cancellation.js";
import { realPath } from "../../src/disk/paths.js";
import { RequestQueue } from "../../src/effects/request-queue.js";
import { FrameWriter } from "../../src/sandbox/cell/frame-writer.js";
import { World } from "../support/world.js";

const MB = 1024 * 1024;
const many = (call) => `await Promise.all(Array.from({ length: 64 }, (_, n) => ${call}))`;

test("requests run in order, with a tick of the event loop between them", async () => {
  const queue = new RequestQueue({ limits: { memory: MB }, cancellation: new Cancellation() } as never);
  const seen = [];
  const work = (n) => async () => {
    seen.push(n);
    setImmediate().then(() => seen.push("loop"));
  };
  await Promise.all([1, 2, 3].map((n) => queue.take("fs.stat", work(n), { bytes: 1, drained: () => undefined })));
  expect(seen).toEqual([1, "loop", 2, "loop", 3]);
});

test.for([
  ["text", "x".repeat(2 * MB)],
  ["bytes", new Uint8Array(2 * MB)],
])("a writer of %s is drained only once its reader has caught up", async ([, value]) => {
  const stream = new PassThrough();
  const writer = new FrameWriter(stream);
  writer.write({ value });
  const drained = writer.drained();
  expect(await Promise.race([drained, setTimeout(20, "behind")])).toBe("behind");
  stream.resume();
  await drained;
  expect(writer.drained()).toBeUndefined();
});

test("nothing more is read for a skill that does not take its answers", async () => {
  const code = `for (let n = 0; n < 64; n++) context.fs.readFile("big", "base64"); for (;;);`;
  const world = new World({ big: Buffer.alloc(30 * MB) }).skill("a", code, {
    permissions: ["fs-read"],
    limits: { timeout: "1500ms" },
  });
  const before = process.resourceUsage().maxRSS;
  expect((await world.error("a")).code).toBe("timeout");
  expect((process.resourceUsage().maxRSS - before) / 1024).toBeLessThan(400);
});

test("answers that together pass the memory limit all reach a skill that takes them", async () => {
  const code = `return (${many(`context.fs.readFile("big").then((bytes) => bytes.length)`)}).length`;
  const world = new World({ big: Buffer.alloc(5 * MB) }).skill("a", code, { permissions: ["fs-read"] });
  expect(await world.output("a")).toBe(64);
});

test("requests that wait for their turn count toward the memory limit", async () => {
  const code = `const data = "x".repeat(2 ** 21); context.fs.readFile("big"); ${many(`context.fs.writeFile("out", data)`)}`;
  const world = new World({ big: Buffer.alloc(4 * MB) }).skill("a", code, {
    permissions: ["fs-write"],
    limits: { memory: "100MB" },
  });
  expect((await world.error("a", {}, { yes: true })).details.limit).toBe("memory");
});

test("no write lands that a skill did not wait for, even behind an answer that it never took", async () => {
  const code = `context.fs.readFile("big"); for (let n = 0; n < 20; n++) context.fs.writeFile("out/" + n, ""); return 1`;
  const world = new World({ big: Buffer.alloc(4 * MB) }).skill("a", code, { permissions: ["fs-write"] });
  expect((await world.error("a", {}, { yes: true })).details.type).toBe("not_awaited");
  expect(world.tree()).not.toHaveProperty("out");
});

test("a call's slow globs share one budget, and a simple one works after them", async () => {
  const slow = many(`context.fs.glob("**/" + "*a".repeat(30) + "b").catch((error) => error.code)`);
  const code = `return [[...new Set(${slow})], await context.fs.glob("*.txt")]`;
  const world = new World({ ["a".repeat(100)]: "", "b.txt": "" }).skill("a", code, {
    permissions: ["fs-read"],
    limits: { timeout: "20s" },
  });
  expect(await world.output("a")).toEqual([["invalid_input"], ["b.txt"]]);
});

test.for(["", `await context.fs.remove("old");`])("long paths that lead nowhere are quick: %s", async (first) => {
  const stats = many(`context.fs.stat("a/".repeat(1900)).catch((error) => error.code)`);
  const world = new World({ old: "" }).skill("a", `${first} return [...new Set(${stats})]`, {
    permissions: ["fs-write"],
    limits: { timeout: "3s" },
  });
  expect(await world.output("a", {}, { yes: true })).toEqual(["not_found"]);
});

test("a path is followed through live, dangling and looping links", () => {
  const world = new World({ "real/file": "" });
  for (const [name, target] of Object.entries({ live: "real", dangling: "live/gone", loop: "loop" }))
    symlinkSync(target, world.path(name));
  expect(["live/a/b", "dangling/c", "loop/d", "live/file/e"].map((name) => realPath(world.path(name)))).toEqual(
    ["real/a/b", "real/gone/c", "loop/d", "real/file/e"].map((name) => world.path(name)),
  );
});
