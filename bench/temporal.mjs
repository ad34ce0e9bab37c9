import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { startTemporal } from "../test/transports/temporal/server.mjs";
import { compare, interleave, median } from "./measure.mjs";
import { BIN, CHECKOUT, ECHO_SKILL, INPUT, place, succeeded } from "./place.mjs";

const STEPS = 50;

/** Both sides are a whole run of a chain, so ours includes its gateway and the two activities that open and close it. */
export async function temporalStep() {
  const steps = Array.from({ length: STEPS }, (_, at) => ({
    name: `s${at}`,
    skill: "echo",
    input: { text: at === 0 ? "{{ input.text }}" : `{{ steps.s${at - 1}.output.text }}` },
  }));
  const here = place({ ...ECHO_SKILL, "skills/chain/skill.yaml": { steps } });
  const { address, kill } = await startTemporal(join(here.workspace, "../temporal.db"));
  const children = [];
  async function start(...args) {
    const options = { cwd: here.workspace, env: here.env, stdio: ["ignore", "pipe", "inherit"] };
    children.push(spawn(process.execPath, [BIN, ...args, "--json", "--temporal", address], options));
    return JSON.parse((await once(children.at(-1).stdout, "data"))[0]);
  }
  try {
    await start("worker");
    const { url } = await start("serve", "--port", "0", "--no-auth");
    Runtime.install({ logger: new DefaultLogger("ERROR") });
    const worker = await Worker.create({
      connection: await NativeConnection.connect({ address }),
      taskQueue: "bare",
      workflowsPath: join(CHECKOUT, "bench/temporal-bare.cjs"),
      activities: { echo: async (input) => input },
    });
    const client = new Client({ connection: await Connection.connect({ address }) });
    const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(INPUT) };
    const times = await worker.runUntil(
      interleave(7, {
        ours: async () => succeeded(await (await fetch(`${url}/skills/chain/execute`, request)).json()),
        bare: () =>
          client.workflow.execute("chain", {
            taskQueue: "bare",
            workflowId: crypto.randomUUID(),
            args: [INPUT, STEPS],
          }),
      }),
    );
    const [ours, bare] = [times.ours, times.bare].map((each) => median(each) / STEPS);
    compare(`A step on Temporal in a chain of ${STEPS}, against a bare activity`, ours, bare, { most: 1.3 });
  } finally {
    for (const child of children) child.kill("SIGKILL");
    await kill();
  }
}
