import type { Feature } from "./backend.js";

/**
 * The isolation flags shared by cells and jails. With `--as-pid-1`, the whole process tree has ended when bubblewrap
 * exits.
 */
export function isolationArgs(features: Feature[]): string[] {
  return [
    ...["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv"],
    ...["--as-pid-1", "--hostname", "skillcell"],
    ...(features.includes("disable-userns") ? ["--disable-userns"] : []),
  ];
}
