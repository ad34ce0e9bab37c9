import { expect, test } from "vitest";
import { Harness } from "../../dist/testing.js";
import { World } from "../support/world.js";

function harness(code, manifest) {
  const world = new World().skill("a", code, manifest);
  return new Harness(world.path("skills/a"), { home: world.home });
}

test("it gives the output, and shows what the skill did", async () => {
  const code = `console.log("hello"); const get = async () => (await fetch("https://example.com/a")).status;
    await context.fs.writeFile("out.txt", await context.fs.readFile("in.txt", "utf8"));
    return [await get(), await get(), await get(), await context.dns.resolve("example.com"), await context.call("other").catch(({ details }) => details.type)];`;
  const subject = harness(code, { permissions: ["network", "fs-write", "dns", "skill:other"] })
    .mockFile("in.txt", "text")
    .mockFetch("https://example.com/a", { status: 503 })
    .mockFetch("https://example.com/*")
    .mockDns("example.com", { addresses: ["192.0.2.1"] })
    .mockCall("other", { error: { type: "busy" } });
  expect(await subject.execute()).toEqual([503, 200, 200, ["192.0.2.1"], "busy"]);
  expect([subject.readFile("./out.txt"), subject.logs[0].message, subject.requests[0]]).toMatchObject([
    "text",
    "hello",
    { type: "fetch", method: "GET" },
  ]);
});

test("it mocks variables, programs, models and services", async () => {
  const code = `return [context.env.REGION, (await context.exec("git", ["status"])).stdout,
    (await context.llm.generate({ prompt: "Hi" })).text, await context.services.tickets.open({})];`;
  const subject = harness(code, { permissions: ["env:REGION", "exec:git", "llm", "service:tickets"] })
    .mockEnv("REGION", "north")
    .mockExec("git", { stdout: "clean" })
    .mockLlm({ text: "Hello" })
    .mockService("tickets", { method: "open", output: 7 });
  expect(await subject.execute()).toEqual(["north", "clean", "Hello", 7]);
});

test("it rejects with the coded error", async () => {
  await expect(harness('throw { type: "mine" }').execute()).rejects.toMatchObject({
    code: "skill_failed",
    details: { type: "mine" },
  });
  await expect(harness('await fetch("https://example.com/")').mockFetch("*").execute()).rejects.toMatchObject({
    code: "permission_denied",
  });
});

test("a 70 MB response under a 64 MB limit is `resource_exhausted`", async () => {
  const subject = harness('return (await (await fetch("https://example.com/")).arrayBuffer()).byteLength', {
    permissions: ["network"],
    limits: { memory: "64MB" },
  });
  subject.mockFetch("https://example.com/", { body: new Uint8Array(70 << 20).fill(1) });
  await expect(subject.execute()).rejects.toMatchObject({ code: "resource_exhausted", details: { limit: "memory" } });
});

test.for([
  [{ body: { a: 1 } }, "mocks.fetch[0].body"],
  [{ jsn: 1 }, "mocks.fetch[0].jsn"],
  [{ status: 5 }, "mocks.fetch[0].status"],
  [{ error: { code: "nonsense" } }, "mocks.fetch[0].error.code"],
])("a mock that is wrong is refused: %j", async ([mock, place]) => {
  await expect(harness("return 1").mockFetch("*", mock).execute()).rejects.toMatchObject({
    code: "usage",
    message: expect.stringContaining(place),
  });
});
