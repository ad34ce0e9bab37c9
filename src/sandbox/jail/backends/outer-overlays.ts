import { join } from "node:path";
import { mkdirSync, symlinkSync } from "../../../disk/any-name.js";
import { findOnPath } from "../../../disk/find-program.js";

/*
 * bubblewrap mounts overlays itself only from 0.11. For an older one, an outer bubblewrap first makes a user and mount
 * namespace in which the user is root. There a shell mounts the overlays with `mount`, and then becomes the jail's own
 * bubblewrap, which binds them like any folder and drops every capability. No code of the skill's runs in between.
 *
 * The outer program is bubblewrap and not `unshare`, because Ubuntu allows user namespaces only to programs with an
 * AppArmor profile, and the user has made one for bubblewrap already.
 */

export interface OverlayLayers {
  /** The bottom layer comes first. */
  lower: string[];
  /** Absent for a read-only overlay. */
  writable?: { upper: string; work: string };
}

export interface OuterOverlays {
  /** bubblewrap's arguments. Add the command that is to see the overlays. */
  args: string[];
  /** Where that command finds each overlay. */
  views: string[];
}

/** `folder` is private and empty. The layers are named by links in it, since mount options cannot hold every path. */
export function outerOverlays(overlays: OverlayLayers[], folder: string): OuterOverlays {
  let count = 0;
  function link(target: string): string {
    const name = `layer-${count++}`;
    symlinkSync(target, join(folder, name));
    return name;
  }
  const views = overlays.map((_overlay, at) => join(folder, `view-${at}`));
  for (const view of views) mkdirSync(view);
  const commands = overlays.map(({ lower, writable }, at) => {
    const rest = writable ? `upperdir=${link(writable.upper)},workdir=${link(writable.work)}` : "ro";
    return `"$0" -n -i -t overlay -o userxattr,lowerdir=${lower.toReversed().map(link).join(":")},${rest} overlay view-${at}`;
  });
  const script = `${commands.join(" && ")} && exec "$@"\necho "No overlay could be mounted." >&2; exit 1`;
  const asRoot = ["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL", "--die-with-parent"];
  const mount = findOnPath("mount") ?? "/bin/mount";
  return { args: [...asRoot, "--dev-bind", "/", "/", "--chdir", folder, "--", "/bin/sh", "-c", script, mount], views };
}
