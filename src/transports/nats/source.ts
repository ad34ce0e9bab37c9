import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { SkillcellError } from "../../contract/errors.js";
import type { Host } from "../../runtime/index.js";
import type { WorkSource } from "../worker.js";
import { Advertiser } from "./advertiser.js";
import { joinFleet } from "./fleet.js";
import { Intake } from "./intake.js";
import { type Arrival, Job } from "./job.js";
import { Sharing } from "./sharing.js";
import { SUBJECTS } from "./subjects.js";

/** Serves the approved skills in queue groups, and lets them call those of the other workers. */
export async function serveOnNats(host: Host, url: string): Promise<WorkSource> {
  const fleet = await joinFleet(host, url, false);
  const { link, id } = fleet;
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  const worker = { host, link, id, ending: ending.signal };
  const intake = new Intake(worker, fleet);
  const advertiser = new Advertiser(host, fleet, ({ subject, reply, data }, route) =>
    intake.add(new Job(worker, route, { subject, reply, data, at: performance.now() })),
  );
  function takeOver(arrival: Arrival): void {
    const route = advertiser.routes.get(arrival.subject);
    const job = new Job(worker, route ?? { skill: "", endpoint: "", isRepeatable: false }, arrival);
    if (route) intake.add(job);
    else
      intake.add(job, new SkillcellError("unavailable", "The worker has just lost this skill.", { retryable: true }));
  }
  const sharing = new Sharing(worker, intake, (subject) => advertiser.routes.has(subject), takeOver);
  link.listen(SUBJECTS.cancel("*"), ({ subject }) => intake.cancel(subject.slice(SUBJECTS.cancel("").length)));
  let isClosed = false;
  async function close(): Promise<void> {
    isClosed = true;
    intake.close();
    sharing.close();
  }
  await advertiser.start().catch((error: unknown) => close().then(() => Promise.reject(error)));
  return {
    name: link.name,
    broken: link.broken,
    isConnected: () => link.isUp,
    waiting: () => intake.waiting.size,
    async drain() {
      sharing.isTaking = false;
      await advertiser.stop();
      while (!isClosed && (!intake.isIdle || sharing.isAsking)) await sleep(20);
    },
    giveUp() {
      ending.abort();
      intake.refuseAll();
    },
    close,
  };
}
