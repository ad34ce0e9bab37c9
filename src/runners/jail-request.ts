import { join } from "node:path";
import type { ProgramRequest } from "../capabilities/jail/confinement.js";
import type { Furniture } from "../capabilities/jail/mount-plan.js";
import type { Execution, Program, Subject } from "./runner.js";

export function furnitureOf(
  { skill, snapshot }: Pick<Subject, "skill" | "snapshot">,
  readable: string[] = [],
): Furniture {
  return { folder: skill.path, readable, unverified: snapshot.caches.map((name) => join(skill.path, name)) };
}

/** A program under a call's grant. */
export async function requestFor(
  execution: Execution,
  program: Pick<ProgramRequest, "command" | "programs" | "furniture"> & Partial<Pick<ProgramRequest, "env">>,
): Promise<ProgramRequest> {
  const { grant, limits, run } = execution;
  return {
    ...program,
    jail: await execution.jail(),
    grant,
    limits,
    isDryRun: run.dryRun,
    env: { ...execution.env, ...program.env },
  };
}

export function jailed(program: Program): Program {
  return Object.assign(program, { isJailed: true as const });
}
