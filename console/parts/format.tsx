import type { ReactNode } from "react";
import { formatDuration, formatSize } from "../../src/contract/units.js";

const rough = (text: string): string =>
  text.replace(/[\d.]+/, (digits) => `${Number(Number(digits).toPrecision(3))}\u00a0`);

export const duration = (ms: number): string => rough(formatDuration(ms)).replace(/m$/, "min");
export const size = (bytes: number): string => rough(formatSize(bytes));
export const count = (amount: number): string => amount.toLocaleString("en");
export const percent = (share: number): string => `${Number((share * 100).toPrecision(3))}%`;
export const cost = (amount: number): string =>
  amount.toLocaleString("en", { maximumFractionDigits: amount < 1 ? 6 : 2 });
export const several = (amount: number, noun: string): string => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

/** Today's times go without their date. */
export function When({ at }: { at: string }): ReactNode {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={at} title={at}>
      {isToday ? "" : `${DAY.format(date)}, `}
      {CLOCK.format(date)}
    </time>
  );
}
