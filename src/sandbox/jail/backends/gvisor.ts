import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { SkillcellError } from "../../../contract/errors.js";
import { isInside, statOf } from "../../../disk/paths.js";
import { systemMounts } from "../files/system-paths.js";
import { networkParts } from "../network/bridge.js";
import { type Backend, byDepth, type JailSpec, type Mount } from "./backend.js";
import { initCommand, PARENT_SCRIPT } from "./init.js";

/**
 * Converts mounts to OCI form. A read-only folder cannot take a new mount point, so each is created beforehand in a
 * scratch folder.
 */
function bundleMounts(mounts: Mount[], spec: JailSpec): object[] {
  const mountRoots: { path: string; source?: string }[] = [{ path: "/", source: join(spec.scratch(), "root") }];
  return mounts.flatMap((mount, at) => {
    if (mount.access === "discard" || mount.access === "overlay") {
      throw new SkillcellError("sandbox_unavailable", "gVisor cannot make a dry run of a program that writes.", {
        hint: "Try the skill on a copy of the workspace.",
      });
    }
    const parent = mountRoots.findLast(({ path }) => isInside(path, mount.path));
    const point = parent?.source && join(parent.source, mount.path.slice(parent.path.length));
    if (point) mkdirSync(dirname(point), { recursive: true });
    if (mount.access === "link") {
      if (point) symlinkSync(mount.target, point);
      return [];
    }
    const isBlank = mount.access === "empty" || mount.access === "hidden";
    const source = isBlank ? join(spec.scratch(), `blank-${at}`) : (mount.source ?? mount.path);
    const isFolder = isBlank ? mount.access === "empty" || mount.isFolder : statOf(source)?.isDirectory();
    for (const path of [isBlank && source, point].filter((each) => typeof each === "string")) {
      if (isFolder) mkdirSync(path, { recursive: true });
      else writeFileSync(path, "", { mode: 0o200 });
    }
    mountRoots.push({ path: mount.path, source: isBlank ? source : undefined });
    return [
      { destination: mount.path, type: "bind", source, options: ["bind", mount.access === "write" ? "rw" : "ro"] },
    ];
  });
}

export const gvisor: Backend = {
  name: "gvisor",
  program: "runsc",
  isOpaque: true,
  spareProcesses: 3,
  launch(spec, program) {
    const bundle = spec.scratch();
    const network = networkParts(spec);
    const { command, env } = initCommand(spec, network.before);
    const scratch = (destination: string) => ({
      destination,
      type: "tmpfs",
      source: "tmpfs",
      options: [`size=${spec.memory}`, "mode=1777"],
    });
    const mounts = bundleMounts(byDepth([...systemMounts(), ...network.mounts, ...spec.mounts]), spec);
    const config = {
      ociVersion: "1.0.2",
      root: { path: "root", readonly: true },
      hostname: "skillcell",
      process: {
        args: command,
        cwd: spec.cwd,
        env: Object.entries({ HOME: "/tmp", TMPDIR: "/tmp", ...env, ...network.env }).map((pair) => pair.join("=")),
        user: { uid: 0, gid: 0 },
        capabilities: {},
        noNewPrivileges: true,
      },
      mounts: [{ destination: "/proc", type: "proc", source: "proc" }, scratch("/tmp"), scratch("/dev/shm"), ...mounts],
      linux: { namespaces: ["pid", "network", "ipc", "uts", "mount"].map((type) => ({ type })) },
    };
    writeFileSync(join(bundle, "config.json"), JSON.stringify(config), { mode: 0o600 });
    const flags = [
      "--root",
      join(bundle, "state"),
      "--rootless",
      "--ignore-cgroups",
      "--network=none",
      ...(spec.proxy ? ["--host-uds=open"] : []),
    ];
    return {
      file: "/bin/sh",
      args: ["-c", PARENT_SCRIPT, "skillcell", program, ...flags, "run", "--bundle", bundle, basename(bundle)],
      // gVisor cuts short a large write to a pipe of the host's, and Python then drops the rest.
      needsSockets: true,
    };
  },
};
