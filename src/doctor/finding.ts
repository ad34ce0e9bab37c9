import { toFailure } from "../contract/errors.js";

/**
 * The result of one check. The states appear in `doctor --json`: a `fault` stops every skill or loses data, and a
 * `warning` stops only some skills.
 */
export interface Diagnosis {
  area: "sandbox" | "configuration" | "home" | "guard" | "skills";
  subject: string;
  state: "ok" | "warning" | "fault";
  message: string;
  fix?: string;
}

/** Runs one check. `check` returns a message if all is well, and otherwise throws. */
export async function attempt(
  area: Diagnosis["area"],
  subject: string,
  severity: Diagnosis["state"],
  check: () => string | Promise<string>,
): Promise<Diagnosis> {
  try {
    return { area, subject, state: "ok", message: await check() };
  } catch (error) {
    const { message, hint, details } = toFailure(error);
    const { reason = message, remedy = hint } = details as { reason?: string; remedy?: string };
    return {
      area,
      subject,
      state: severity,
      message: remedy ? reason.replace(` ${remedy}`, "") : reason,
      fix: remedy || undefined,
    };
  }
}
