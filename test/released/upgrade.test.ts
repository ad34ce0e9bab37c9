import { execFile } from "node:child_process";
import { appendFileSync, cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { promptSkill, withModel } from "../support/model.js";
import { serve } from "../support/server.js";
import { CHECKOUT, World } from "../support/world.js";

/** Runs a copy of the build, whose bundled skills a test may change as an upgrade would. */
function ownCopy(world) {
  cpSync(join(CHECKOUT, "dist"), world.path("../copy/dist"), { recursive: true });
  symlinkSync(join(CHECKOUT, "node_modules"), world.path("../copy/node_modules"), "junction");
  const [command, options] = [world.path("../copy/dist/skillcell.cjs"), { cwd: world.workspace, env: world.env() }];
  return (...args) =>
    new Promise((end) =>
      execFile(process.execPath, [command, ...args, "--json"], options, (_error, stdout) => end(JSON.parse(stdout))),
    );
}

test("approvals and a parked workflow outlast a new version of a bundled skill, until it requests more", async () => {
  const { origin, requests } = await serve((_request, response) => response.end("up"));
  const world = new World({
    "skills/flow/skill.yaml": { steps: [{ skill: "http-client", input: { url: origin }, confirm: true }] },
  });
  const skillcell = ownCopy(world);
  await skillcell("approve", "http-client", "--allow", `network:${origin}`);
  await skillcell("approve", "flow");
  const parked = await skillcell("run", "flow", "--no-interactive");
  expect(parked.error.code).toBe("confirmation_required");

  appendFileSync(world.path("../copy/dist/skills/http-client/execute.ts"), "// A later release.\n");
  expect(await skillcell("run", "http-client", origin)).toMatchObject({ output: { status: 200 } });
  // A confirmation is for the code that was shown, so the call is parked once more.
  const confirm = (...flags) => skillcell("runs", "confirm", parked.run.id, "--yes", ...flags);
  const { call } = (await confirm()).error.details;
  expect(await confirm("--call", call)).toMatchObject({ output: { status: 200 } });
  expect(requests).toHaveLength(2);

  const manifest = "../copy/dist/skills/http-client/skill.yaml";
  world.write({ [manifest]: world.read(manifest).replace("[network]", "[network, fs-write]") });
  expect((await skillcell("run", "http-client", origin)).error.code).toBe("approval_required");
});

test("`read_file` is described as the journals of 0.1.0 have it, where that is true", async () => {
  const world = new World({ ...promptSkill("p", { permissions: ["fs-read"] }), "sub/a.txt": "" });
  const { requests } = await withModel(world, () => ({ text: "Done." }));
  for (const cwd of [".", "sub"]) await world.cli(["run", "p", "--yes"], { cwd });
  expect(requests.map((request) => JSON.stringify(request).match(/A relative path [^.]*/)[0])).toEqual([
    "A relative path starts at the workspace",
    "A relative path starts at the current folder",
  ]);
});
