import type { ReactNode } from "react";
import { formatDuration, formatSize } from "../../src/contract/units.js";

const rough = (text: string): string =>
  text.replace(/[\d.]+/, (digits) => `${Number(Number(digits).toPrecision(3))}\u00a0`);

export const duration = (ms: number): string => rough(formatDuration(ms)).replace(/m$/, "min");
/** A figure is `null` where no call has ended. */
export const timing = (ms: number | null): string => (ms === null ? "–" : duration(ms));
export const size = (bytes: number): string => rough(formatSize(bytes));
export const count = (amount: number): string => amount.toLocaleString("en");
export const percent = (share: number): string => `${Number((share * 100).toPrecision(3))}%`;
export const cost = (amount: number): string =>
  amount.toLocaleString("en", { maximumFractionDigits: amount < 1 ? 6 : 2 });
export const several = (amount: number, noun: string): string => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const DAY_AND_YEAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

/** A past time goes without its year if that is this year, and without its date if that is today. */
export function When({ at, isFuture }: { at: string; isFuture?: boolean }): ReactNode {
  const [date, now] = [new Date(at), new Date()];
  const day = isFuture || date.getFullYear() !== now.getFullYear() ? DAY_AND_YEAR : DAY;
  const isToday = !isFuture && date.toDateString() === now.toDateString();
  return (
    <time dateTime={at} title={at}>
      {isToday ? "" : `${day.format(date)}, `}
      {CLOCK.format(date)}
    </time>
  );
}
