import { actionOf } from "../catalog/catalog.js";
import { CacheKind } from "../contract/caches.js";
import { SkillcellError } from "../contract/errors.js";
import type { Canary } from "../contract/installation.js";
import { parseReference } from "../contract/reference.js";
import { sha256 } from "../disk/files.js";
import type { Side } from "../history/stats.js";
import type { Resolution, Setup } from "../resolution/resolver.js";
import type { Call } from "./call.js";

/** Fewer calls than this say too little about a canary. */
const MIN_CALLS = 10;
/** When each canary may next be judged, so that judging stays a small share of a busy host's time. */
const NEXT_JUDGEMENT = new CacheKind<Canary, number>();

async function rollBack(call: Call, setup: Setup, canary: Canary, reason: string): Promise<void> {
  let message = `The canary of \`${canary.copy.name}\` ${canary.version} was rolled back: ${reason}`;
  try {
    await call.host.installs.endCanary(call.host, setup, canary);
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    message = `The canary of \`${canary.copy.name}\` should be rolled back, and cannot be: ${reason} ${error.message}`;
  }
  call.log({ level: "warn", message });
}

/** A number from 0 to 1. It comes from the outermost run's id, so a confirmed or resumed run meets the same version again. */
function drawFor({ outermost }: Call, { copy }: Canary): number {
  return Number.parseInt(sha256(`${outermost.run.id} ${copy.installPath}`).slice(0, 8), 16) / 2 ** 32;
}

/**
 * Sends a share of the calls by name to the version on trial, if that version can take them. Returns nothing for a call that
 * stays with the installed version, as tests and replays always do.
 */
export async function chooseVersion(
  call: Call,
  setup: Setup,
  installed: Resolution,
): Promise<{ resolution: Resolution; canary: Canary } | undefined> {
  const canary = installed.skill.installation?.canary;
  const reference = parseReference(call.reference);
  if (!canary || drawFor(call, canary) >= canary.share || call.mode.simulation || "path" in reference) return undefined;
  if (reference.range && !(await import("../catalog/ranges.js")).inRange(canary.version, reference.range))
    return undefined;
  try {
    const resolution = await setup.resolver.resolveCopy(canary.copy, installed.actionName);
    // A package's actions are unknown until it has been probed.
    if (resolution.skill.contract.package?.isProbed !== false) actionOf(resolution);
    return { resolution, canary };
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    // If neither version has the action, the mistake is the caller's, and this throws it.
    actionOf(installed);
    await rollBack(call, setup, canary, error.message);
    return undefined;
  }
}

/** Rolls a canary back if its error rate is past its margin. Call this after a call of the canary has failed. */
export async function judgeCanary(call: Call, setup: Setup, canary: Canary): Promise<void> {
  const { sidesOf } = await import("../history/stats.js");
  const [now, nextJudgement] = [performance.now(), setup.caches.of(NEXT_JUDGEMENT)];
  if (now < (nextJudgement.get(canary) ?? 0)) return;
  let sides: ReturnType<typeof sidesOf>;
  try {
    sides = sidesOf(call.host.history.settled(), canary);
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    return call.log({ level: "warn", message: `The canary cannot be judged. ${error.message}` });
  }
  const { canary: trial, installed } = sides;
  if (trial.calls + installed.calls > 1000) nextJudgement.set(canary, now + 20 * (performance.now() - now));
  const reason = verdictOn(trial, installed, canary.margin);
  if (reason) await rollBack(call, setup, canary, reason);
}

/** Says why a canary must go. A refused input is no failure, but a version that refuses more of them breaks its callers too. */
function verdictOn(trial: Side, installed: Side, margin: number): string | undefined {
  function compare(words: string, countsOf: (side: Side) => { bad: number; all: number }): string | undefined {
    const [now, before] = [countsOf(trial), countsOf(installed)];
    const excess = now.bad / now.all - (before.bad / before.all || 0);
    if (now.all < MIN_CALLS || excess <= margin + Number.EPSILON) return undefined;
    return `${now.bad} of its ${now.all} ${words}, against ${before.bad} of ${before.all}.`;
  }
  return (
    compare("calls failed", ({ calls, errors }) => ({ bad: errors, all: calls })) ??
    compare("runs failed or were refused by its contract", ({ calls, errors, rejected }) => ({
      bad: errors + rejected,
      all: calls + rejected,
    }))
  );
}
