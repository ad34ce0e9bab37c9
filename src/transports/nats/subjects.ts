import { toolName } from "../../catalog/tool.js";
import { looseName } from "../../contract/reference.js";

/** The version of every message. */
export const PROTOCOL = 1;
export const QUEUE = "skillcell";

/** The first two are public. The rest are between Skillcell's own processes. */
export const SUBJECTS = {
  /** Only workers with exactly the pinned contract subscribe to a subject that has a pin. */
  call: (qualified: string, pin?: string) => `skillcell.call.${toolName(qualified)}${pin ? `.${pin}` : ""}`,
  cancel: (id: string) => `skillcell.cancel.${id}`,
  find: (name: string) => `skillcell.find.${toolName(looseName(name))}`,
  rollCall: "skillcell.find",
  offer: (worker: string) => `skillcell.offer.${worker}`,
  presence: "skillcell.presence",
  backlog: "skillcell.share.backlog",
  give: (worker: string) => `skillcell.share.give.${worker}`,
  take: (worker: string) => `skillcell.share.take.${worker}`,
};
