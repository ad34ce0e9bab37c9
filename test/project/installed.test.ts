/** @module-tag real */
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { installPacked } from "../support/packed.js";
import { CHECKOUT, World } from "../support/world.js";

const readme = readFileSync(join(CHECKOUT, "README.md"), "utf8");

test("the README's tour and program run from the packed package", { timeout: 180_000 }, () => {
  const world = new World();
  const env = world.env({ PATH: `${installPacked(world)}:${process.env.PATH}` });
  const options = { cwd: world.workspace, env, encoding: "utf8" };
  const [, tour] = /^## A five-minute tour\n(.*?)^## /ms.exec(readme);
  const blocks = (language) =>
    Array.from(tour.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "gs")), ([, code]) => code).join("");
  const script = blocks("sh").replace(/^(.*?) +# fails.*$/gm, "if $1; then exit 9; fi");
  const { status, stdout, stderr } = spawnSync("sh", ["-e", "-c", script], options);
  expect(status, stderr).toBe(0);
  for (const [, printed] of tour.matchAll(/# prints (.*)/g)) expect(stdout).toContain(printed);
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", blocks("ts")], options)).toContain("total");
});
