/** @module-tag real */
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { delimiter } from "node:path";
import { expect, test } from "vitest";
import { needs } from "../support/processes.js";
import { World } from "../support/world.js";

const detect = (world, args, env) => world.json(["run", "shell-env-detector", "--yes", ...args], { env });

test("it gives the platform, the shell and real versions", async (context) => {
  for (const program of ["bwrap", "bash"]) needs(context, program);
  const said = (program) => /\d+\.\d+\.\d+/.exec(execFileSync(program, ["--version"], { encoding: "utf8" }))[0];
  const { output } = await detect(new World(), [], { SHELL: "/bin/bash" });
  expect(output).toMatchObject({
    platform: process.platform,
    shell: { name: "bash", path: "/bin/bash", version: said("bash") },
    tools: { git: said("git"), node: said("node") },
  });
});

test("a missing tool is null, a broken one has a warning too, and another needs a grant", async (context) => {
  needs(context, "bwrap");
  const scripts = {
    gcc: "echo 'gcc (Vendor 1.2-3) 14.1.0'",
    java: `echo 'openjdk version "21" 2023' >&2`,
    go: "echo 'no 1.0' >&2; exit 1",
  };
  const world = new World();
  for (const [name, code] of Object.entries(scripts)) {
    world.write({ [`../tools/${name}`]: `#!/bin/sh\n${code}\n` });
    chmodSync(world.path(`../tools/${name}`), 0o755);
  }
  const env = { SHELL: "", PATH: world.path("../tools") + delimiter + process.env.PATH };
  const args = ["--input", JSON.stringify({ tools: ["gcc", "java", "go", "no-such-tool"] })];
  expect((await detect(world, args, env)).error.code).toBe("permission_denied");
  expect((await detect(world, [...args, "--allow", "exec:no-such-tool"], env)).output).toEqual({
    platform: process.platform,
    shell: null,
    tools: { gcc: "14.1.0", java: "21", go: null, "no-such-tool": null },
    warnings: ["`go` gave no version: no 1.0"],
  });
});
