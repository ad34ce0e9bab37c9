import type { Cancellation } from "../contract/cancellation.js";
import type { Requirement } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { ProvenJail } from "../sandbox/jail/backends/jails.js";
import { findProgram, type Installed } from "../sandbox/jail/files/programs.js";
import { runProbe } from "./probe.js";
import { missingLibrary } from "./program-failure.js";
import type { Facilities, Subject } from "./runner.js";

function missing(
  { name, message }: Requirement,
  reason: string,
  details: Record<string, unknown> = {},
): SkillcellError {
  return new SkillcellError(
    "requirement_missing",
    `The skill needs \`${name}\`, ${reason}.${message ? ` ${message}` : ""}`,
    {
      hint: message ?? "Install it, and put it on the `PATH`.",
      details: { requirement: name, ...details },
    },
  );
}

/**
 * A `check` is the author's shell command, so it runs in a jail with no grant. Without a check, the program is looked
 * up on the PATH.
 */
export async function checkRequirement(
  requirement: Requirement,
  subject: Pick<Subject, "skill" | "snapshot">,
  facilities: Facilities,
  jail: () => Promise<ProvenJail>,
  cancellation: Cancellation,
): Promise<void> {
  const { name, check } = requirement;
  const find = (word: string): Installed[] => {
    const found = word.includes("/") ? undefined : findProgram(word, facilities.contentCache);
    return found ? [found] : [];
  };
  if (check === undefined) {
    if (find(name).length > 0) return;
    throw missing(requirement, "which is not installed");
  }
  const programs = [...new Set([name, ...check.split(/[\s;&|()]+/)])].slice(0, 40).flatMap(find);
  const { status, stderr } = await runProbe(
    { jail: await jail(), command: ["/bin/sh", "-c", check], programs },
    subject,
    facilities,
    cancellation,
  );
  if (status === 0) return;
  const library = missingLibrary(stderr);
  if (library)
    throw missing(requirement, `which cannot start without the shared library \`${library}\``, { library, stderr });
  throw missing(requirement, status === 127 ? "which is not installed" : `and its check \`${check}\` failed`, {
    stderr,
  });
}
