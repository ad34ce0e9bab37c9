import type { Feature } from "../sandbox/jail/backends/backend.js";
import type { Diagnosis } from "./finding.js";

type Limit = Pick<Diagnosis, "subject" | "message" | "fix">;

const NO_STAGING =
  "Programs write directly to your files. A failure or `runs undo` restores only the files that the call names, and a program that writes cannot make a dry run.";

const WITHOUT: Partial<Record<Feature, Limit>> = {
  size: {
    subject: "size of /tmp",
    message: "A jail's `/tmp` has no size of its own. It is measured instead, so it can pass `limits.memory` briefly.",
    fix: "It needs bubblewrap 0.7 or later.",
  },
  "disable-userns": {
    subject: "user namespaces",
    message: "A program can make user namespaces of its own, which lets it reach more of the kernel.",
    fix: "It needs bubblewrap 0.8 or later, installed without setuid.",
  },
  overlay: {
    subject: "staged writes",
    message: NO_STAGING,
    fix: "It needs Linux 5.11 or later, and a `TMPDIR` that is not itself on an overlay, as in Docker. If bubblewrap is setuid, or AppArmor confines its children, it also needs bubblewrap 0.11.",
  },
};

const OF_SEATBELT: Limit[] = [
  { subject: "staged writes", message: `macOS has no overlay. ${NO_STAGING}` },
  {
    subject: "/tmp",
    message: "Seatbelt cannot give a jail its own `/tmp`, and yours stays closed. `$TMPDIR` is private and writable.",
    fix: "For a script that insists on a path in `/tmp`, add `--allow fs-write:/tmp/<name>`.",
  },
  {
    subject: "loopback",
    message:
      "A jail would share your loopback and its servers, so a program cannot listen on a port, or use a `tcp://` grant.",
    fix: "Start the server outside the jail, and grant `network:http://127.0.0.1:<port>`.",
  },
  {
    subject: "TLS in Go programs",
    message:
      "Go asks the service `trustd` to check certificates. That service can fetch any address, so a jail cannot reach it.",
    fix: "Use `curl`, Python or Node in place of a tool such as `gh`, or run that skill with `--unsandboxed`.",
  },
];

const asWarning = (limit: Limit): Diagnosis => ({ area: "sandbox", state: "warning", ...limit });

export function bubblewrapLimits(features: Feature[]): Diagnosis[] {
  return Object.entries(WITHOUT).flatMap(([name, limit]) =>
    features.includes(name as Feature) ? [] : asWarning(limit),
  );
}

export const seatbeltLimits = (): Diagnosis[] => OF_SEATBELT.map(asWarning);
