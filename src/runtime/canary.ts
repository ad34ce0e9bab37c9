import { actionOf } from "../catalog/catalog.js";
import { SkillcellError } from "../contract/errors.js";
import type { Canary } from "../contract/installation.js";
import { parseReference } from "../contract/reference.js";
import { sha256 } from "../disk/files.js";
import type { Call } from "./call.js";
import { type Resolution, resolve } from "../resolution/resolver.js";

/** Fewer calls than this say too little. */
const LEAST_CANARY_CALLS = 10;

/** When each canary may next be judged, so that judging stays a small share of a busy host's time. */
const restUntil = new WeakMap<Canary, number>();

async function end(call: Call, canary: Canary, reason: string): Promise<void> {
  let message = `The canary of \`${canary.copy.name}\` ${canary.version} was rolled back: ${reason}`;
  try {
    await (await import("../install/rollback.js")).endCanary(call.host, call.setup, canary);
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    message = `The canary of \`${canary.copy.name}\` should be rolled back, and cannot be: ${reason} ${error.message}`;
  }
  call.log({ level: "warn", message });
}

/** From 0 to 1. It is drawn from the outermost run's id, so a run that is confirmed or resumed meets the same version again. */
function lotOf({ outermost }: Call, { copy }: Canary): number {
  return Number.parseInt(sha256(`${outermost.run.id} ${copy.installPath}`).slice(0, 8), 16) / 2 ** 32;
}

/** A call goes to the version on trial by chance, if it is by name and that version can take it. Tests and replays never do. */
export async function chooseSide(call: Call, installed: Resolution): Promise<Resolution> {
  const { host, setup, options } = call;
  const { actionName, skill } = installed;
  const canary = skill.installation?.canary;
  const reference = parseReference(call.reference);
  if (!canary || lotOf(call, canary) >= canary.share || options.simulation || "path" in reference) return installed;
  if (reference.range && !(await import("../catalog/ranges.js")).inRange(canary.version, reference.range))
    return installed;
  const path = canary.copy.path + (actionName === undefined ? "" : `:${actionName}`);
  // One copy in the store may be on trial again, with other pins.
  const known = setup.resolutions.get(path);
  if (known && "skill" in known && known.skill.installation?.dependencies !== canary.copy.dependencies)
    setup.resolutions.delete(path);
  setup.catalog.admit(canary.copy);
  let trial: Resolution;
  try {
    trial = await resolve(host, setup, path);
    if (trial.skill.contract.package?.isProbed === false)
      return (await import("./introduce.js")).introduce(call, trial);
    actionOf(trial);
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    // The caller's own mistake is no fault of the new version.
    actionOf(installed);
    await end(call, canary, error.message);
    return installed;
  }
  call.canary = canary;
  return trial;
}

/** After a call of it has failed: ends a canary whose rate of errors is past its margin. */
export async function judgeCanary(call: Call, canary: Canary): Promise<void> {
  const { sidesOf } = await import("../history/stats.js");
  const started = performance.now();
  if (started < (restUntil.get(canary) ?? 0)) return;
  let sides: ReturnType<typeof sidesOf>;
  try {
    sides = sidesOf(call.host.history.settled(), canary);
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    return call.log({ level: "warn", message: `The canary cannot be judged. ${error.message}` });
  }
  const { canary: trial, installed } = sides;
  if (trial.calls + installed.calls > 1000) restUntil.set(canary, started + 20 * (performance.now() - started));
  if (trial.calls < LEAST_CANARY_CALLS || trial.errorRate - installed.errorRate <= canary.margin + Number.EPSILON)
    return;
  await end(
    call,
    canary,
    `${trial.errors} of its ${trial.calls} calls failed, against ${installed.errors} of ${installed.calls}.`,
  );
}
