import { findOnPath } from "../../disk/find-program.js";
import type { Feature } from "../jail/backends/backend.js";
import { isolationArgs } from "../jail/backends/bubblewrap-isolation.js";
import { storedVerdict } from "../jail/backends/verdicts.js";
import { LIBRARY_FOLDERS, mountsOf } from "../jail/files/system-paths.js";

/** The bubblewrap program that runs around a cell as a second sandbox, or "none" if no working one is installed. */
export type OuterJail = { program: string; features: Feature[] } | "none";

/** Returns undefined if bubblewrap has not been tested yet. */
export function knownOuterJail(home: string): OuterJail | undefined {
  const program = process.platform === "linux" ? findOnPath("bwrap") : undefined;
  if (!program) return "none";
  const verdict = storedVerdict(home, "bubblewrap", program);
  return verdict && (verdict.fault ? "none" : { program, features: verdict.features });
}

/**
 * Returns the command for a jail that holds only Deno, its libraries and `files`. bubblewrap reports Deno's process id
 * on descriptor 3.
 */
export function outerJailCommand(
  { program, features }: Exclude<OuterJail, "none">,
  files: string[],
  env: Record<string, string>,
  isInspected: boolean,
): string[] {
  const libraries = mountsOf(LIBRARY_FOLDERS).flatMap((mount) =>
    mount.access === "link" ? ["--symlink", mount.target, mount.path] : ["--ro-bind", mount.path, mount.path],
  );
  return [
    ...[program, ...isolationArgs(features), "--info-fd", "3", ...libraries, "--proc", "/proc"],
    ...[
      "--ro-bind-try",
      "/etc/localtime",
      "/etc/localtime",
      "--dev-bind",
      "/dev/null",
      "/dev/null",
      "--dev-bind",
      "/dev/urandom",
      "/dev/urandom",
    ],
    // A debugger cannot reach into a jail's own network.
    ...(isInspected ? ["--share-net"] : []),
    ...files.flatMap((path) => ["--ro-bind", path, path]),
    ...Object.entries(env).flatMap((pair) => ["--setenv", ...pair]),
    ...["--remount-ro", "/", "--"],
  ];
}
