import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";

test.for([
  ["secrets: { A: { env: HOME, origins: ['https://example.com'] } }", "cannot set `secrets`"],
  ["env: [PATH]", "cannot set `env`"],
  ["models: []", "cannot set `models`"],
  ["paths: [../elsewhere]", "outside the workspace"],
  ["paths: [link]", "outside the workspace"],
  ["skills: [{ path: /etc }]", "outside the workspace"],
  ["policy: { allow: [network] }", "not a known key"],
  ["policy: { deny: [netwrok] }", "not a permission"],
])("a workspace's `%s` stops the command", async ([text, message]) => {
  const world = new World({ "skillcell.yaml": `# narrows\n${text}` });
  symlinkSync("..", world.path("link"));
  await expect(world.runtime()).rejects.toMatchObject({
    code: "invalid_config",
    message: expect.stringMatching(`skillcell.yaml:2: .*${message}`),
  });
});

test("a named file replaces the home folder's, and must exist", async () => {
  const world = new World({ "other.yaml": "\uFEFFdisabled:\r\n  - b\r\n" })
    .config({ disabled: ["a"] })
    .skill("a", "return 1")
    .skill("b", "return 1");
  expect((await world.json(["run", "a", "--config", "other.yaml"])).ok).toBe(true);
  expect((await world.json(["run", "b", "--config", "other.yaml"])).error.code).toBe("not_found");
  expect(await world.json(["list", "--config", "gone.yaml"])).toMatchObject({
    status: 2,
    error: { code: "invalid_config" },
  });
});

test("the lower ceiling wins, in either spelling", async () => {
  const world = new World({ "skillcell.yaml": "policy: { limits: { memory: 1GB, cpu: 1s } }" }).skill("a", "", {
    limits: { memory: "2GB", timeout: "1h" },
  });
  world.config({
    sandbox: { memory_limit_mb: 100, cpu_quota_us: 5 },
    policy: { limits: { timeout: "1m" } },
    server: { cors_origin: "https://a.example" },
  });
  const { stdout, stderr } = await world.cli(["run", "a", "--schema"]);
  expect(JSON.parse(stdout).limits).toEqual({ memory: "100MB", cpu: "1s", timeout: "1m", output: "16MB" });
  expect(stderr).toMatch(/^warning: .*`cpu_quota_us` has no effect/);
});

test("each way to narrow the network holds from the next call, over `--allow` too", async () => {
  const { origin, requests } = await serve();
  const world = new World().skill("a", "return (await fetch(input.origin)).status");
  const options = { allow: [`network:${origin}`] };
  const narrowings = [
    { policy: { deny: ["network"] } },
    { policy: { deny: ["network:http://127.0.0.1"] } },
    { policy: { allowedOrigins: ["https://example.com"] } },
    { sandbox: { network_mode: "none" } },
  ];
  for (const settings of narrowings) {
    expect(
      await world
        .write({ "skillcell.yaml": "" })
        .config({ policy: { allowedOrigins: [origin] } })
        .output("a", { origin }, options),
    ).toBe(200);
    expect((await world.write({ "skillcell.yaml": settings }).error("a", { origin }, options)).code).toBe(
      "permission_denied",
    );
  }
  expect(requests).toHaveLength(narrowings.length);
});

test("`requireSignature` stops all but the bundled skills, and a workspace cannot lift it", async () => {
  const world = new World({ "skillcell.yaml": "policy: { requireSignature: false }" })
    .config({ policy: { requireSignature: true } })
    .skill("a", "return 1");
  expect((await world.error("a", {}, { yes: true })).code).toBe("untrusted");
  expect((await world.run("git-diff-analyzer", { diff_output: "" })).ok).toBe(true);
});
