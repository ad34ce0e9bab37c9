export const KB = 1024;
export const MB = 1024 * KB;
const GB = 1024 * MB;

const SIZES: Record<string, number> = { b: 1, k: KB, kb: KB, kib: KB, m: MB, mb: MB, mib: MB, g: GB, gb: GB, gib: GB };
const DURATIONS: Record<string, number> = { ms: 1, s: 1000, sec: 1000, m: 60e3, min: 60e3, h: 3600e3, d: 86400e3 };

function parseQuantity(text: string, units: Record<string, number>): number | undefined {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  return Object.hasOwn(units, unit) ? Math.round(Number(amount) * (units[unit] as number)) : undefined;
}

/** Bytes. `MB` and `MiB` both mean 2^20. */
export function parseSize(text: string): number | undefined {
  return parseQuantity(text, SIZES);
}

/** Milliseconds. */
export function parseDuration(text: string): number | undefined {
  return parseQuantity(text, DURATIONS);
}

function formatQuantity(amount: number, units: [string, number][]): string {
  const [name, size] = units.findLast(([, unit]) => amount >= unit) ?? (units[0] as [string, number]);
  return `${Number((amount / size).toFixed(2))}${name}`;
}

export function formatSize(bytes: number): string {
  return formatQuantity(bytes, Object.entries({ B: 1, KB, MB, GB }));
}

export function formatDuration(ms: number): string {
  return formatQuantity(ms, Object.entries({ ms: 1, s: 1000, m: 60e3, h: 3600e3, d: 86400e3 }));
}

export function formatShare(share: number): string {
  return `${Number((share * 100).toFixed(2))}%`;
}

/**
 * Parses an ISO date, with or without a time, to milliseconds since 1970. `zone` applies if the text has none; empty
 * means local.
 */
export function parseTime(text: string, zone: "" | "Z" = ""): number | undefined {
  const [, date, time = "00:00", named = zone] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:[\d:.]+)(Z|[+-][\d:]+)?)?$/.exec(text) ?? [];
  const parsed = Date.parse(`${date}T${time}${named}`);
  // `Date` takes 31 February for a day in March.
  return Number.isNaN(parsed) || !new Date(`${date}`).toISOString().startsWith(`${date}`) ? undefined : parsed;
}
