import { join } from "node:path";
import { isInside } from "../disk/paths.js";
import type { BaseMounts } from "../sandbox/jail/files/mount-plan.js";
import type { ProgramRequest } from "../sandbox/jail/request.js";
import type { Provision } from "./exec/provision-types.js";
import type { Execution, Program, Subject } from "./runner.js";

export function baseMountsOf(
  { skill, snapshot }: Pick<Subject, "skill" | "snapshot">,
  readable: string[] = [],
): BaseMounts {
  return { folder: skill.path, readable, unverified: snapshot.caches.map((name) => join(skill.path, name)) };
}

/** Adds the mounts that show a skill's packages. They hold only verified files, so nothing beneath them is left to hide. */
export function withPackageMounts(baseMounts: BaseMounts, mounts: Provision["mounts"]): BaseMounts {
  return {
    ...baseMounts,
    unverified: baseMounts.unverified.filter((each) => !mounts.some(({ path }) => isInside(path, each))),
    extra: [...(baseMounts.extra ?? []), ...mounts.map((mount) => ({ ...mount, access: "read" as const }))],
  };
}

/** Builds the request to run a program under a call's grant. */
export async function requestFor(
  execution: Execution,
  program: Pick<ProgramRequest, "command" | "programs" | "baseMounts"> & Partial<Pick<ProgramRequest, "env">>,
): Promise<ProgramRequest> {
  const { grant, limits, discardsWrites } = execution;
  return {
    ...program,
    jail: await execution.jail(),
    grant,
    limits,
    discardsWrites,
    env: { ...execution.env, ...program.env },
  };
}

export function jailed(program: Program): Program {
  return Object.assign(program, { isJailed: true as const });
}
