import { listSkills, type SkillSummary, summarize, winningSkills } from "../catalog/listing.js";
import type { Scan } from "../catalog/scan.js";
import { CacheKind } from "../contract/caches.js";
import type { Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { Problem } from "../contract/problem.js";
import { Fingerprints } from "../disk/fingerprints.js";
import type { Setup } from "../resolution/resolver.js";
import { checkTrusted } from "../resolution/verify.js";
import type { Host } from "../runtime/index.js";
import { approvalStatusOf } from "./describe.js";

interface ReadinessStatus {
  /** `untrusted` is a signature or integrity error, which no approval fixes. */
  status: "ready" | "needs approval" | "untrusted" | "broken";
  reason?: string;
}

interface SkillReadiness extends SkillSummary, ReadinessStatus {
  /** The file that the skill's contract is read from. */
  file: string;
}

export interface Readiness {
  skills: SkillReadiness[];
  problems: Problem[];
}

async function statusOf(setup: Setup, skill: Skill, fingerprints: Fingerprints): Promise<ReadinessStatus> {
  try {
    const verified = await setup.resolver.verify({ skill, fingerprints });
    checkTrusted(setup, verified);
    const { state, abilities } = await approvalStatusOf(setup, verified);
    const reason = `It could: ${abilities.join("; ")}.`;
    if (state !== "approved" && state !== "not needed") return { status: "needs approval", reason };
    return verified.scripts.length > 0 ? { status: "ready", reason } : { status: "ready" };
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    const status = error.code === "untrusted" || error.code === "integrity" ? "untrusted" : "broken";
    return { status, reason: `${error.message} ${error.hint}`.trim() };
  }
}

/** Those of the named skills that wait for an approval. */
export async function unapprovedAmong(host: Host, names: string[]): Promise<string[]> {
  const setup = await host.setup();
  const unapproved: string[] = [];
  for (const skill of winningSkills(setup.catalog, await setup.catalog.scan())) {
    const { name } = skill.contract;
    if (names.includes(name) && (await statusOf(setup, skill, new Fingerprints())).status === "needs approval")
      unapproved.push(name);
  }
  return unapproved;
}

const READINESS = new CacheKind<Scan, { readiness: Readiness; fingerprints: Fingerprints }>();

/**
 * Says which skills can run now. The result is cached until a skill, approval, key or setting changes. No skill's code
 * runs.
 */
export async function currentReadiness(host: Host): Promise<Readiness> {
  const setup = await host.setup();
  const scan = await setup.catalog.scan();
  const known = setup.caches.of(READINESS);
  const last = known.get(scan);
  if (last?.fingerprints.unchanged()) return last.readiness;
  const fingerprints = new Fingerprints();
  const readiness: Readiness = { skills: [], problems: (await listSkills(setup.catalog)).problems };
  for (const skill of winningSkills(setup.catalog, scan)) {
    const { contract, sources } = skill;
    readiness.skills.push({
      ...summarize(setup.catalog, skill, contract),
      file: Object.keys(sources)[0] ?? "",
      ...(await statusOf(setup, skill, fingerprints)),
    });
  }
  known.set(scan, { readiness, fingerprints });
  return readiness;
}
