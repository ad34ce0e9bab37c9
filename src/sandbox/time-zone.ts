import { realPath, statOf } from "../disk/paths.js";

const SYSTEM_ZONE = "/etc/localtime";

/** The name of the zone that a path into the zone database leads to. */
function zoneAt(path: string): string | undefined {
  return /\/zoneinfo[^/]*\/(?:posix\/|right\/)?(.+)$/.exec(realPath(path))?.[1];
}

/**
 * The user's time zone, as a value for `TZ` that needs no file of this machine. `Intl` is asked last, because loading
 * it costs several milliseconds of each command.
 */
export function userTimeZone(): string {
  const given = process.env.TZ?.replace(/^:/, "");
  if (given !== undefined && !given.startsWith("/")) return given || "UTC";
  const file = given ?? SYSTEM_ZONE;
  if (process.platform === "linux" && !statOf(file)) return "UTC";
  return zoneAt(file) ?? Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
}
