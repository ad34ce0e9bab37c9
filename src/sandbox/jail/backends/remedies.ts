import { existsSync, readFileSync } from "node:fs";
import type { JailName } from "./backend.js";

/** What is known of a machine that bears on its jails. */
export interface Machine {
  platform: string;
  isContainer: boolean;
  /** Whether this process runs in the sandbox of an agent, such as Claude Code's or Codex's. */
  isInSandbox: boolean;
  /** Ubuntu 23.10 and later let only programs with an AppArmor profile make user namespaces. */
  restrictsByAppArmor: boolean;
  hasNoUserNamespaces: boolean;
}

function setting(name: string): string | undefined {
  return existsSync(`/proc/sys/${name}`) ? readFileSync(`/proc/sys/${name}`, "utf8").trim() : undefined;
}

/** Claude Code and Codex mark their sandboxes with variables. On Linux both use bubblewrap, which then is the first process. */
function isInSandbox(): boolean {
  const marks = ["SANDBOX_RUNTIME", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"];
  const first = existsSync("/proc/1/comm") ? readFileSync("/proc/1/comm", "utf8") : "";
  return marks.some((name) => process.env[name]) || /^(?:bwrap|codex-linux)/.test(first);
}

/** `failure` is what the jail said. A sandbox that forbids further ones does so by a limit on nested namespaces. */
export function thisMachine(failure = ""): Machine {
  const hasNoUserNamespaces =
    setting("user/max_user_namespaces") === "0" || setting("kernel/unprivileged_userns_clone") === "0";
  return {
    platform: process.platform,
    isContainer: existsSync("/.dockerenv") || existsSync("/run/.containerenv"),
    isInSandbox: isInSandbox() || (!hasNoUserNamespaces && /nesting depth|sandbox_apply/.test(failure)),
    restrictsByAppArmor: setting("kernel/apparmor_restrict_unprivileged_userns") === "1",
    hasNoUserNamespaces,
  };
}

export function remedyFor(name: JailName, isInstalled: boolean, machine: Machine): string {
  if (machine.platform === "win32")
    return "Windows has no jail. Run Skillcell in WSL 2, with `bubblewrap` installed there.";
  if (name === "gvisor" && machine.platform !== "linux") return "gVisor runs on Linux only.";
  if (!isInstalled && machine.platform === "darwin") return "Put `/usr/bin` on the `PATH`.";
  if (!isInstalled)
    return name === "gvisor"
      ? "Install gVisor: `sudo apt install runsc`."
      : "Install bubblewrap: `sudo apt install bubblewrap`, or `sudo dnf install bubblewrap`.";
  if (machine.isInSandbox)
    return "A jail cannot start inside another sandbox, such as an agent's. Run this from a plain terminal. In an agent that `skillcell guard` has set up, run the skill's own command, without `skillcell exec`.";
  if (machine.platform === "darwin")
    return "Run Skillcell from a plain terminal. If it fails there too, report this message with your version of macOS.";
  if (machine.isContainer) {
    return "Docker blocks the namespaces that a jail needs. Start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";
  }
  if (machine.restrictsByAppArmor) {
    return "Ubuntu limits user namespaces. Give the program an AppArmor profile with the rule `userns,`, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.";
  }
  if (machine.hasNoUserNamespaces)
    return "Turn user namespaces on: `sudo sysctl user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1`.";
  return name === "sandbox-runtime"
    ? "On Linux this jail needs `bubblewrap`, `socat` and `ripgrep`."
    : "A jail needs user namespaces, and bubblewrap 0.6 or later.";
}
