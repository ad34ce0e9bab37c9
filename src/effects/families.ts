import { SkillcellError } from "../contract/errors.js";
import type { Capability } from "./operation.js";

type Family = () => Promise<{ CAPABILITIES: Record<string, Capability> }>;

/** Capabilities by the first word of an operation's name. Each family is loaded when a skill first uses it. */
const FAMILIES: Record<string, Family> = {
  fs: () => import("./fs/files.js"),
  fetch: () => import("./net/fetch.js"),
  dns: () => import("./net/dns.js"),
  cache: () => import("./cache.js"),
  exec: () => import("./exec.js"),
  call: () => import("./call.js"),
  llm: () => import("./llm/llm.js"),
  service: () => import("./services/services.js"),
};

const known = new Map<string, Capability>();

/** Returns undefined until the capability's family has been loaded. */
export function loadedCapability(name: string): Capability | undefined {
  return known.get(name);
}

export async function loadCapability(name: string): Promise<Capability> {
  const family = name.split(".")[0] ?? "";
  const capabilities = Object.hasOwn(FAMILIES, family) ? (await FAMILIES[family]?.())?.CAPABILITIES : undefined;
  for (const [each, capability] of Object.entries(capabilities ?? {})) known.set(each, capability);
  const capability = known.get(name);
  if (capability) return capability;
  throw new SkillcellError("incompatible", `This version of Skillcell has no \`context.${name.slice(0, 40)}\`.`);
}
