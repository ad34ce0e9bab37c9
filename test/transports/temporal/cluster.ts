import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client, Connection } from "@temporalio/client";
import { fillCache, keepCache } from "../../support/cache.js";
import { BIN } from "../../support/world.js";
import { startTemporal } from "./server.mjs";

/** Far below Temporal's own limits on a history, so that a short loop meets them. */
const SMALL_HISTORIES = { "limit.historyCount.suggestContinueAsNew": 100, "limit.historyCount.error": 600 };

/** Stands for another machine: a workspace and a home of its own, and the workers that it runs. */
export class Machine {
  root = realpathSync(mkdtempSync(join(tmpdir(), "skillcell-machine-")));
  workspace = join(this.root, "workspace");
  env = { ...process.env, SKILLCELL_HOME: join(this.root, "home") };
  #children = [];

  constructor() {
    mkdirSync(this.workspace);
    fillCache(this.env.SKILLCELL_HOME);
  }

  cli(args) {
    return promisify(execFile)(process.execPath, [BIN, ...args], { cwd: this.workspace, env: this.env });
  }

  /** Takes a copy of a world's workspace, and approves what is named. */
  async deploy(world, ...approved) {
    for (const name of readdirSync(this.workspace)) rmSync(join(this.workspace, name), { recursive: true });
    cpSync(world.workspace, this.workspace, { recursive: true });
    for (const reference of approved) await this.cli(["approve", reference, "--yes"]);
  }

  worker(address, more = [], env = {}) {
    return this.#start(["worker", "--temporal", address, ...more], env);
  }

  /** Gives what sends it one request: a POST where there is a body. */
  async gateway(address) {
    const { url } = await this.#start(["serve", "--no-auth", "--port", "0", "--temporal", address]);
    return async (path, body?, headers = {}) => {
      const init = body && {
        method: "POST",
        body: JSON.stringify(body),
        headers: { "content-type": "application/json", ...headers },
      };
      return fetch(url + path, init);
    };
  }

  async #start([command, ...args], env = {}) {
    const child = spawn(process.execPath, [BIN, command, "--json", ...args], {
      cwd: this.workspace,
      env: { ...this.env, ...env },
    });
    const worker = { child, stderr: "", exit: once(child, "exit") };
    this.#children.push(worker);
    child.stderr.on("data", (text) => (worker.stderr += text));
    const { url, error } = JSON.parse(String((await once(child.stdout, "data"))[0]));
    if (error) throw new Error(error.message);
    return Object.assign(worker, { url });
  }

  async close() {
    for (const { child } of this.#children) child.kill("SIGKILL");
    await Promise.all(this.#children.map(({ exit }) => exit));
    keepCache(this.env.SKILLCELL_HOME);
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

export const SECRET = { DEPLOY_TOKEN: "s3cret-value-of-the-worker" };

/** One server, and a machine with a worker and a gateway on its default queue. */
export async function startCluster() {
  const machine = new Machine();
  const server = await startTemporal(join(machine.root, "temporal.db"), SMALL_HISTORIES);
  const connection = Connection.lazy({ address: server.address });
  const client = new Client({ connection });
  const starting = [machine.gateway(server.address), machine.worker(server.address, [], SECRET)];
  const [ask] = await Promise.all(starting).catch(async (error) => {
    await server.kill();
    await machine.close();
    throw error;
  });
  return {
    ...{ server, machine, ask, client },
    flag: ["--temporal", server.address],
    /** Each history of a run, the first first. */
    async histories(id) {
      const found = [];
      let runId = (await client.workflow.getHandle(id).describe()).raw.workflowExecutionInfo.firstRunId;
      while (runId) {
        found.push(await client.workflow.getHandle(id, runId).fetchHistory());
        runId = found.at(-1).events.at(-1).workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
      }
      return found;
    },
    async close() {
      await connection.close();
      await server.kill();
      await machine.close();
    },
  };
}
