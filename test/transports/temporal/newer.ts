import { expect, onTestFinished, test } from "vitest";
import { World } from "../../support/world.js";

const NEWER = { terms: { format: 2 } };

/** What a later release left on the server is refused, and stays as it was. */
export function newerFormatTests(clusterOf) {
  test.for([
    ["ending", "json/plain"],
    ["packing", "skillcell/gzip-2"],
  ])("a run with a newer %s is not shown", async ([name, encoding]) => {
    const { client, server } = clusterOf();
    const taskQueue = `newer-${name}`;
    await client.workflow.start("skillcellRun", { workflowId: taskQueue, taskQueue, args: [NEWER] });
    // This stands in for that release's worker.
    const [service, namespace] = [client.workflowService, "default"];
    const { taskToken } = await client.withDeadline(Date.now() + 60_000, () =>
      service.pollWorkflowTaskQueue({ namespace, taskQueue: { name: taskQueue } }),
    );
    const payloads = [{ metadata: { encoding: Buffer.from(encoding) }, data: Buffer.from('{"format":2}') }];
    const commands = [{ commandType: 4, completeWorkflowExecutionCommandAttributes: { result: { payloads } } }];
    await service.respondWorkflowTaskCompleted({ namespace, taskToken, commands });
    const flag = ["--temporal", `${server.address}/default/${taskQueue}`];
    expect((await new World().json(["runs", "show", taskQueue, ...flag])).error).toMatchObject({
      code: "incompatible",
      message: expect.stringContaining("newer version"),
    });
  });

  test("a worker leaves a newer run open, for a newer worker", async () => {
    const options = { workflowId: "newer-run", taskQueue: "skillcell", args: [NEWER] };
    const run = await clusterOf().client.workflow.start("skillcellRun", options);
    onTestFinished(() => run.terminate());
    const refusals = async () =>
      (await run.fetchHistory()).events.flatMap(
        (event) => event.workflowTaskFailedEventAttributes?.failure.message ?? [],
      );
    await expect.poll(refusals).toContain("A newer version of Skillcell started this run.");
    expect((await run.describe()).status.name).toBe("RUNNING");
  });

  test("a newer schedule is not listed", async () => {
    const { client, server } = clusterOf();
    await client.schedule.create({
      scheduleId: "skillcell/newer/daily",
      spec: {},
      action: { type: "startWorkflow", workflowType: "skillcellRun", taskQueue: "newer", args: [NEWER] },
      memo: { format: 2 },
    });
    const world = new World();
    const list = () => world.json(["schedule", "list", "--temporal", `${server.address}/default/newer`]);
    await expect.poll(list, { timeout: 60_000 }).toMatchObject({
      error: { code: "incompatible", message: "A newer version of Skillcell made the schedule `daily`." },
    });
  });
}
