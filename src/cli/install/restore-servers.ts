import { clientName } from "../../authoring/servers/clients.js";
import { planRestoration } from "../../authoring/servers/restore-config.js";
import { listOf } from "../../contract/nearest.js";
import { checkWritable, replaceSettings } from "../../guard/setup.js";
import type { Host } from "../../runtime/index.js";
import { oneLine, say } from "../terminal.js";

/** These agents can have adopted servers, and have no hook. */
const WITHOUT_HOOK = ["claude-desktop", "vscode"];

/** The part of `guard --remove` that puts back the entries of adopted MCP servers. `typed` holds the values of `--agent`. */
export function serversToRestore(host: Host, typed: string[] | undefined) {
  const named = typed?.flatMap((list) => list.split(/\s*,\s*/));
  const agents = named?.includes("*") ? undefined : named?.map(clientName);
  const planned = planRestoration(host, agents, (message) => say(message, "warning"));
  for (const each of planned) checkWritable(each);
  return {
    otherAgents: named?.filter((each) => !WITHOUT_HOOK.includes(clientName(each))),
    files: planned.map(({ file }) => file),
    points: planned.flatMap(({ file, entries }) =>
      entries.map(({ entry, starts }) => oneLine(`restore ${entry} in ${file}, to ${starts}`)),
    ),

    /** Plans again, because an agent may have saved its settings while a person read the question. */
    restore() {
      const now = planned.length > 0 ? planRestoration(host, agents, () => undefined) : [];
      for (const { file, text } of now) replaceSettings(file, text);
      const lines = now.map(({ file, entries }) =>
        oneLine(`Restored ${listOf(entries.map(({ entry }) => entry))} in ${file}`),
      );
      const kept =
        "Their skills stay installed, with what they saved in their home folders. `skillcell remove` deletes those.";
      return {
        restored: now.map(({ file, entries }) => ({ file, entries })),
        lines: now.length > 0 ? [...lines, kept] : [],
      };
    },
  };
}
