import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { needs, REAL } from "../support/processes.js";

const WORKFLOW = ".github/workflows/test.yml";

test("the project's workflow runs `npm test` on macOS, Ubuntu and Windows", () => {
  const job = parse(readFileSync(WORKFLOW, "utf8")).jobs.test;
  expect(job.strategy.matrix.os).toEqual(["macos-latest", "ubuntu-latest", "windows-latest"]);
  expect(job.steps.at(-1).run).toBe("npm test");
});

test("it passes actionlint", REAL, (context) => {
  needs(context, "actionlint", ["-version"]);
  expect(spawnSync("actionlint", [WORKFLOW], { encoding: "utf8" })).toMatchObject({ status: 0, stdout: "" });
});
