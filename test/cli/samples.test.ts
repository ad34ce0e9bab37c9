import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needs, REAL } from "../support/processes.js";
import { CHECKOUT, World } from "../support/world.js";

function samples() {
  const world = new World();
  cpSync(join(CHECKOUT, "test/samples"), world.workspace, { recursive: true });
  return world;
}

test.for([
  [["./native-ts", "--path", "notes.md"], { output: { heading: "red red fox" } }],
  [["./native-ts", "--path", "/etc/hostname"], { status: 3, error: { code: "permission_denied" } }],
  [["./execution-block", "--text", "a b a"], { output: { total: "3", top: { a: 2, b: 1 } } }],
  [["./execution-block", "--text", " "], { status: 1, error: { code: "skill_failed", details: { type: "no_words" } } }],
  [
    ["./execution-block", "--text", "a", "--top", "0"],
    { status: 2, error: { code: "invalid_input", details: { field: "top" } } },
  ],
  [["./workflows/named-steps.yaml"], { output: { total: "3", top: { red: 2 } } }],
  [["./workflows/named-outputs.yaml", "--path", "notes.md"], { output: { total: "2", top: { red: 2 } } }],
])("run %j", async ([args, expected]) => {
  expect(await samples().json(["run", ...args])).toMatchObject(expected);
});

test.for([
  [["./entry-json", "--filePath", "notes.md"], { output: { bytes: 26 } }],
  [["./entry-json", "--filePath", "nothing"], { error: { code: "skill_failed", details: { type: "no-such-file" } } }],
  [["./schema-cli", "--text", "it's 好"], { output: "IT'S 好" }],
  [["./python-actions:head", "--file", "notes.md"], { output: ["# red red fox"] }],
  [
    ["./python-actions:head", "--file", "notes.md", "--lines", "2", "--upper"],
    { output: ["# RED RED FOX", "SECOND LINE"] },
  ],
  [["./python-actions:head", "--input", '{"file":"--help"}'], { status: 2, error: { code: "invalid_input" } }],
])("run %j, in a jail", REAL, async ([args, expected], context) => {
  for (const program of ["bwrap", "python3"]) needs(context, program);
  expect(await samples().json(["run", ...args])).toMatchObject(expected);
});
