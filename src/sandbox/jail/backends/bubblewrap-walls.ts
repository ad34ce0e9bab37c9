import type { Feature } from "./backend.js";

/** With its own first process, a jail's whole tree has ended by the time that bubblewrap exits. */
export function wallArgs(features: Feature[]): string[] {
  return [
    ...["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv"],
    ...["--as-pid-1", "--hostname", "skillcell"],
    ...(features.includes("disable-userns") ? ["--disable-userns"] : []),
  ];
}
