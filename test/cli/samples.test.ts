import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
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
])("run %j", async ([args, expected]) => {
  expect(await samples().json(["run", ...args])).toMatchObject(expected);
});
