import { readFileSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { writeAtomically } from "./files.js";

/*
 * Whatever deletes old data asks here for the time, because a clock that is a year ahead for a moment would make
 * everything look old. The clock minus the machine's uptime gives the time of the boot, which changes only when the clock
 * is set or the machine restarts. The home folder stores that time. A later one is trusted only when a second reading
 * agrees with it, ten minutes or a restart apart. Until then the time is counted from the stored boot, and so is too early.
 */

/** Drift and small corrections stay below this. */
const SLACK_MS = 60_000;
const SETTLE_MS = 10 * 60_000;

export interface ClockReading {
  bootedAt: number;
  uptimeMs: number;
}

export interface ClockState {
  bootedAt: number;
  /** The first reading that disagreed with `bootedAt`. */
  unconfirmed?: ClockReading;
}

/** Returns `state` itself if the reading changes nothing. */
export function afterReading(state: ClockState | undefined, reading: ClockReading): ClockState {
  const { bootedAt, uptimeMs } = reading;
  if (!state || bootedAt < state.bootedAt - SLACK_MS) return { bootedAt };
  const { unconfirmed: first } = state;
  if (bootedAt <= state.bootedAt + SLACK_MS) return first ? { bootedAt: state.bootedAt } : state;
  if (!first || bootedAt < first.bootedAt - SLACK_MS) return { bootedAt: state.bootedAt, unconfirmed: reading };
  const isApart = uptimeMs < first.uptimeMs - SLACK_MS || uptimeMs >= first.uptimeMs + SETTLE_MS;
  return isApart ? afterReading({ bootedAt: first.bootedAt }, reading) : state;
}

function readState(file: string): ClockState | undefined {
  try {
    const state: ClockState = JSON.parse(readFileSync(file, "utf8"));
    return Number.isFinite(state.bootedAt) ? state : undefined;
  } catch {
    return undefined;
  }
}

/** For each home folder: the clock's lead over this process's own timer, and how far the trusted time was behind it. */
const checked = new Map<string, { lead: number; behind: number; until: number }>();

/** The present, or an earlier time while the clock is in doubt. */
export function trustedNow(home: string): number {
  const [now, elapsed] = [Date.now(), performance.now()];
  const last = checked.get(home);
  if (last && elapsed < last.until && Math.abs(now - elapsed - last.lead) < 1000) return now - last.behind;
  const file = join(home, "clock.json");
  const [before, uptimeMs] = [readState(file), Math.round(uptime() * 1000)];
  const state = afterReading(before, { bootedAt: now - uptimeMs, uptimeMs });
  try {
    if (state !== before) writeAtomically(file, JSON.stringify(state));
  } catch (error) {
    // Nothing can be deleted from a home folder that cannot be written.
    if (!(error instanceof SkillcellError)) throw error;
  }
  const behind = state.unconfirmed ? now - uptimeMs - state.bootedAt : 0;
  checked.set(home, { lead: now - elapsed, behind, until: elapsed + SLACK_MS });
  return now - behind;
}
