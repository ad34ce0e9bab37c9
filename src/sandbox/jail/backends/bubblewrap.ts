import { constants, mkdtempSync } from "node:fs";
import { release } from "node:os";
import { join } from "node:path";
import { SkillcellError } from "../../../contract/errors.js";
import { KB } from "../../../contract/units.js";
import { statOf } from "../../../disk/paths.js";
import { systemMounts } from "../files/system-paths.js";
import { networkParts } from "../network/bridge.js";
import { type Backend, byDepth, type Feature, type JailSpec, type Mount } from "./backend.js";
import { isolationArgs } from "./bubblewrap-isolation.js";
import { initCommand } from "./init.js";
import { outerOverlays } from "./outer-overlays.js";

const MAX_WORDS = 9000;

function discardArgs(path: string, features: Feature[]): string[] {
  if (features.includes("tmp-overlay")) return ["--overlay-src", path, "--tmp-overlay", path];
  throw new SkillcellError(
    "sandbox_unavailable",
    "A dry run of a program that writes needs an overlay, and none can be mounted here.",
    {
      hint: "`skillcell doctor` says what overlays need. Or try the skill on a copy of the workspace.",
    },
  );
}

function mountArgs(mount: Exclude<Mount, { access: "discard" }>): string[] {
  const { path } = mount;
  if (mount.access === "link") return ["--symlink", mount.target, path];
  if (mount.access === "overlay") return ["--overlay-src", path, "--overlay", mount.upper, mount.work, path];
  if (mount.access === "empty") return ["--tmpfs", path];
  // A device on a mount that allows none cannot be opened.
  if (mount.access === "hidden")
    return mount.isFolder ? ["--perms", "0111", "--tmpfs", path] : ["--ro-bind", "/dev/null", path];
  return [mount.access === "write" ? "--bind" : "--ro-bind", mount.source ?? path, path];
}

/** A mount takes bubblewrap a quarter of a millisecond, so a small, world-readable settings file is copied instead. */
function isWorthCopying(path: string): boolean {
  const stats = statOf(path);
  return stats?.isFile() === true && stats.size < 256 * KB && (stats.mode & constants.S_IROTH) !== 0;
}

/**
 * Limits the number of tasks. From Linux 5.14 `ulimit -u` counts only the jail's own. It does not apply to root, whom
 * only the meter limits.
 */
function taskLimit({ processes }: JailSpec): string {
  const [major = 0, minor = 0] = release().split(".").map(Number);
  const tasks = 512 + 16 * processes;
  return major * 100 + minor >= 514 ? `ulimit -u ${tasks} 2>/dev/null || ulimit -p ${tasks} 2>/dev/null\n` : "";
}

/**
 * bubblewrap accepts 9000 arguments in all. It splits options at zero bytes, so a zero byte in a value would inject an
 * option.
 */
function checkWords(words: string[]): void {
  if (words.some((word) => word.includes("\0")))
    throw new SkillcellError("invalid_input", "A program's variables and paths cannot hold a zero byte.");
  if (words.length >= MAX_WORDS) {
    throw new SkillcellError("invalid_input", "The program has more arguments and granted paths than a jail takes.", {
      hint: "Pass a long list on standard input, or in a file. Grant a folder in place of its files.",
    });
  }
}

export const bubblewrap: Backend = {
  name: "bubblewrap",
  program: "bwrap",
  launch(spec, program, features) {
    const network = networkParts(spec, true);
    const { command, env } = initCommand(spec, taskLimit(spec) + network.before);
    const own = [...systemMounts(), ...network.mounts].filter(
      ({ path }) =>
        !spec.mounts.some(
          (mount) =>
            mount.access !== "empty" && mount.access !== "link" && `${path}/`.startsWith(join(mount.path, "/")),
        ),
    );
    const mounts = byDepth([...own, ...spec.mounts]);
    const overlays = mounts.filter((mount) => mount.access === "overlay");
    const layers = overlays.map((mount) => ({ lower: [mount.path], writable: mount }));
    const isNested = overlays.length > 0 && features.includes("outer-overlay");
    const outer = isNested ? outerOverlays(layers, mkdtempSync(join(spec.scratch(), "overlays-"))) : undefined;
    const opened: string[] = [];
    function argsOf(mount: Mount): string[] {
      if (mount.access === "overlay" && outer)
        return ["--bind", outer.views[overlays.indexOf(mount)] as string, mount.path];
      if (mount.access === "discard") return discardArgs(mount.path, features);
      const source = mount.access === "read" && own.includes(mount) && (mount.source ?? mount.path);
      if (!source || !mount.path.startsWith("/etc/") || !isWorthCopying(source)) return mountArgs(mount);
      return ["--perms", "0444", "--file", String(6 + opened.push(source)), mount.path];
    }
    const sealed = mounts.filter((mount) => mount.access === "empty" || (mount.access === "hidden" && mount.isFolder));
    const size = features.includes("size") ? ["--size", String(spec.memory)] : [];
    const unsized =
      size.length > 0 ? [] : ["/dev/shm", "/tmp"].filter((folder) => !mounts.some(({ path }) => path === folder));
    const args = [
      ...isolationArgs(features),
      ...(outer ? ["--uid", String(process.getuid?.()), "--gid", String(process.getgid?.())] : []),
      ...["--proc", "/proc", "--dev", "/dev", ...size, "--tmpfs", "/dev/shm", ...size, "--tmpfs", "/tmp"],
      ...mounts.flatMap(argsOf),
      ...[...sealed.map(({ path }) => path), "/dev", "/"].flatMap((path) => ["--remount-ro", path]),
      ...Object.entries({ HOME: "/tmp", TMPDIR: "/tmp", ...env, ...network.env }).flatMap((pair) => [
        "--setenv",
        ...pair,
      ]),
      ...["--chdir", spec.cwd],
    ];
    const visible = [...(outer ? [...outer.args, program] : []), "--args", "3", "--", ...command];
    checkWords([...visible, ...args]);
    const hasOverlay = overlays.length > 0;
    // Any user can read a command line, and variables may be secret.
    return { file: program, args: visible, secretArgs: `${args.join("\0")}\0`, opened, hasOverlay, isNested, unsized };
  },
};
