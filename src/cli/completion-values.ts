import { readdirSync } from "node:fs";
import { CLIENTS } from "../authoring/servers/clients.js";
import { listCallers } from "../callers/callers.js";
import { AGENT_NAMES } from "../catalog/agents.js";
import { listSkills } from "../catalog/listing.js";
import { KINDS } from "../contract/contract.js";
import { PERMISSION_KINDS } from "../contract/permission.js";
import { STATUSES } from "../contract/record.js";
import { SCOPES } from "../contract/scope.js";
import { builtFile } from "../disk/installation.js";
import { listRuns } from "../history/queries.js";
import { GROUPINGS } from "../history/stats.js";
import { knownKeys } from "../packages/signing/trust.js";
import type { Host } from "../runtime/index.js";
import { TOOL_FORMATS } from "../transports/adapters/formats.js";

type Words = readonly string[];

export async function skillNames(host: Host, withActions = true): Promise<string[]> {
  const { skills } = await listSkills((await host.setup()).catalog);
  return skills.flatMap(({ name, actions }) => [
    name,
    ...(withActions ? actions.map((each) => `${name}:${each}`) : []),
  ]);
}

const keys = (host: Host) => knownKeys(host.home).map(({ name }) => name);
const callers = (host: Host) => listCallers(host.database).map(({ name }) => name);
const runs = (host: Host) => listRuns(host.history.settled(), { top: true }, 20).runs.map(({ id }) => id);

/**
 * A key is a command or its first word, followed by a flag if the values are a flag's. A flag alone applies to every
 * command.
 */
const VALUES: Record<string, Words | ((host: Host) => Words | Promise<Words>)> = {
  "--access": ["public", "restricted"],
  "--agent": AGENT_NAMES,
  "--algorithm": ["ed25519", "p256"],
  "--by": GROUPINGS,
  "--caller": callers,
  "--key": keys,
  "--permission": [...PERMISSION_KINDS, "none"],
  "--print-config": CLIENTS.map(({ name }) => name),
  "--scope": SCOPES.filter((scope) => scope !== "bundled"),
  "--status": STATUSES,
  "caller revoke": callers,
  "caller rotate": callers,
  "caller update": callers,
  completion: ["bash", "zsh", "fish"],
  "export --format": Object.keys(TOOL_FORMATS),
  "init --kind": () => readdirSync(builtFile("templates")),
  "key revoke": keys,
  "list --kind": KINDS,
  "list --scope": SCOPES,
  "review --fail-on": ["blocking", "warning", "note", "none"],
  "review --format": ["text", "json", "sarif"],
  "runs audit --format": ["jsonl", "csv"],
  "runs --skill": skillNames,
  runs,
};

/** Returns the known values of a command's flag, or of its argument if no flag is given. */
export async function valuesFor(host: Host, command: string, flag = ""): Promise<Words> {
  const names = [command, command.split(" ")[0], ""].map((words) => `${words} ${flag}`.trim());
  const [values = []] = names.flatMap((name) => (Object.hasOwn(VALUES, name) ? [VALUES[name]] : []));
  return typeof values === "function" ? values(host) : values;
}
