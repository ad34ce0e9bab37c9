import { expect, test } from "vitest";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";

test.for([
  ["objects", "for (const kept = []; ; ) kept.push({ n: Math.random(), list: [1, 2, 3] });"],
  ["strings", "for (const kept = []; ; ) kept.push(new TextDecoder().decode(new Uint8Array(4e6).fill(65)));"],
  ["one huge buffer", "return new Uint8Array(3e9).fill(1).length"],
  ["one huge array", "return new Array(1e8).fill(0.5).length"],
  [
    "WebAssembly memory",
    "for (const kept = []; ; ) kept.push(new Uint8Array(new WebAssembly.Memory({ initial: 400 }).buffer).fill(1));",
  ],
  ["staged writes", "for (let n = 0; ; n++) await context.fs.writeFile('f' + n, 'x'.repeat(1e6));"],
])("memory in %s counts", async ([, code]) => {
  const world = new World().skill("a", code, { limits: { memory: "64MB" }, permissions: ["fs-write"] });
  expect(await world.error("a", {}, { yes: true })).toMatchObject({
    code: "resource_exhausted",
    details: { limit: "memory" },
  });
});

test("the limit is above the idle cell, and the peak is reported", async () => {
  const code = "globalThis.kept = new Uint8Array(input.mb << 20).fill(1); return 1";
  const world = new World().skill("a", code, { limits: { memory: "8MB" } }).skill("b", code);
  expect(await world.output("a", { mb: 1 })).toBe(1);
  const { run } = await world.run("b", { mb: 50 });
  expect(run.peakMemoryKb / 1024).toBeGreaterThan(40);
  expect(run.peakMemoryKb / 1024).toBeLessThan(70);
});

test("a slow leak over many calls fails none of them", async () => {
  const world = new World().skill("a", "(globalThis.kept ??= []).push(new Uint8Array(8 << 20).fill(1)); return 1", {
    limits: { memory: "64MB" },
  });
  for (let n = 0; n < 20; n++) expect(await world.output("a")).toBe(1);
});

test("CPU time on another thread counts", async () => {
  const code = `new Worker(URL.createObjectURL(new Blob(["for(;;);"], { type: "text/javascript" })), { type: "module" }); await new Promise(() => {});`;
  const world = new World().skill("a", code, { limits: { cpu: "400ms" } });
  expect((await world.error("a")).details.limit).toBe("cpu");
});

test("waiting is not CPU time, and each call has its own", async () => {
  const code =
    "await new Promise((done) => setTimeout(done, 400)); for (const end = Date.now() + 100; Date.now() < end; ); return 1";
  const world = new World().skill("a", code, { limits: { cpu: "300ms" } });
  for (let n = 0; n < 4; n++) expect(await world.output("a")).toBe(1);
});

test("code at the top of a module is held to the limits too", async () => {
  const world = new World().skill("a", "for (;;); export const execute = () => 1", { limits: { cpu: "200ms" } });
  expect((await world.error("a")).details.limit).toBe("cpu");
});

test.for([
  ["logs", "for (;;) console.log('x'.repeat(100));"],
  ["empty logs", "for (;;) context.log.info('');"],
  ["standard error", "for (;;) Deno.stderr.writeSync(new Uint8Array(1000).fill(65));"],
  ["wide characters", "return '好'.repeat(50_000)"],
])("%s count as output", async ([, code]) => {
  const world = new World().skill("a", code, { limits: { output: "100KB" } });
  expect((await world.error("a")).details.limit).toBe("output");
});

test("the count of requests cannot be caught, and includes redirects", async () => {
  const { origin, requests } = await serve((_request, response) =>
    response.writeHead(302, { location: "/again" }).end(),
  );
  const code = "for (;;) await fetch(input.origin).catch(() => 0);";
  const world = new World().skill("a", code, { limits: { requests: 3 }, permissions: [`network:${origin}`] });
  expect(await world.error("a", { origin }, { yes: true })).toMatchObject({
    code: "resource_exhausted",
    details: { limit: "requests" },
  });
  expect(requests).toHaveLength(3);
});

test.for(["head", "body"])("a request that stalls in its %s times out, and its connection is closed", async (part) => {
  let isClosed = false;
  const { origin } = await serve((_request, response) => {
    response.on("close", () => (isClosed = true));
    if (part === "body") response.write("a");
  });
  const manifest = { limits: { requestTimeout: "500ms" }, permissions: [`network:${origin}`] };
  const world = new World().skill("a", "return (await fetch(input.origin)).text()", manifest);
  expect(await world.error("a", { origin }, { yes: true })).toMatchObject({
    code: "timeout",
    details: { limit: "requestTimeout" },
  });
  await expect.poll(() => isClosed).toBe(true);
});

test("the signal aborts a moment before the end, and no effect follows it", async () => {
  const code = `
    await new Promise((done) => context.signal.addEventListener("abort", done));
    context.log.info(context.signal.reason.code);
    await context.fs.writeFile("late.txt", "x").catch(() => 0);
    return 1;`;
  const world = new World().skill("a", code, { limits: { timeout: "300ms" }, permissions: ["fs-write"] });
  const logs = [];
  // The moment is 50 ms, which a busy machine can miss.
  for (let tries = 0; tries < 5 && logs.length === 0; tries++) {
    expect((await world.error("a", {}, { yes: true, onLog: ({ message }) => logs.push(message) })).code).toBe(
      "timeout",
    );
  }
  expect(logs).toEqual(["timeout"]);
  expect(world.tree()).not.toHaveProperty(["late.txt"]);
});

test("an input past its size or depth is refused before anything runs", async () => {
  const world = new World().skill("a", "return 1");
  const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
  expect(await world.output("a", nested(128))).toBe(1);
  expect((await world.error("a", nested(129))).code).toBe("invalid_input");
  expect((await world.error("a", { text: "x".repeat(64 * 1024 * 1024 + 1) })).message).toBe(
    "The input is larger than 64MB.",
  );
  expect((await world.error("a", { text: "好".repeat(22 * 1024 * 1024) })).message).toBe(
    "The input is larger than 64MB.",
  );
});
