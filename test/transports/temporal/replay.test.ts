import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DefaultLogger, Runtime, Worker } from "@temporalio/worker";
import { expect, test } from "vitest";
import { CHECKOUT } from "../../support/world.js";

/*
 * A change that fails here would strand the runs that are under way when workers are upgraded: put it behind Temporal's
 * `patched`. `STORE_HISTORY=1` has `temporal.test.ts` write the file anew.
 */

Runtime.install({
  logger: new DefaultLogger("ERROR", () => undefined),
  telemetryOptions: { logging: { filter: { core: "ERROR" }, forward: {} } },
});

test("a stored run replays, through each of its histories, and one that was altered does not", async () => {
  const lines = readFileSync(join(CHECKOUT, "test/transports/temporal/histories.jsonl"), "utf8").trim().split("\n");
  const altered = lines[0].replace('"name":"step"', '"name":"other"');
  const histories = [...lines, altered].map((line) => ({ workflowId: "stored", history: JSON.parse(line) }));
  const workflowBundle = { codePath: join(CHECKOUT, "dist/temporal-workflows.js") };
  const faults = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle }, histories)) faults.push(error?.name);
  expect(lines.length).toBeGreaterThan(1);
  expect(faults).toEqual([...lines.map(() => undefined), "DeterminismViolationError"]);
});
