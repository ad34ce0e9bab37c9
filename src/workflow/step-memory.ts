import { callSteps, type Outcome, type Workflow } from "../contract/workflow.js";
import type { Attempt } from "./engine.js";

/** What one unit, a step or one item of it, has done. Temporal stores this shape in its history. */
export interface UnitMemory {
  /** `input` is noted only where an undo could change it. */
  outcomes: { role: Attempt["role"]; attempt: number; input?: unknown; outcome: Outcome }[];
  /** The confirmations that a person has given. `yeses` is the key in Temporal's stored histories. */
  yeses: { role: Attempt["role"]; key: string }[];
  timesUndone: number;
}

export type Remembered = UnitMemory["outcomes" | "yeses"][number];

/** After an undo, a step's input may differ from what it was, and the step is then other work. */
export function inputsMayChange({ steps }: Workflow): boolean {
  return callSteps(steps).some(({ undo }) => undo);
}

/**
 * What one workflow of a run has done, so that a retry or a resume repeats no finished work. The embedded engine fills it from
 * its checkpoints, and Temporal's engine carries it from one try of a run to the next.
 */
export class StepMemory {
  readonly units: Map<string, UnitMemory>;

  constructor(units: [string, UnitMemory][] = []) {
    this.units = new Map(JSON.parse(JSON.stringify(units)));
  }

  of(unit: string): UnitMemory {
    const memory = this.units.get(unit) ?? { outcomes: [], yeses: [], timesUndone: 0 };
    this.units.set(unit, memory);
    return memory;
  }

  /** Finds the earlier outcome of the same attempt at the same work. */
  recall(wanted: Pick<Attempt, "unit" | "role" | "attempt" | "input">): UnitMemory["outcomes"][number] | undefined {
    const isSame = ({ role, attempt, input }: UnitMemory["outcomes"][number]) =>
      role === wanted.role &&
      attempt === wanted.attempt &&
      (input === undefined || JSON.stringify(input) === JSON.stringify(wanted.input));
    return this.units.get(wanted.unit)?.outcomes.find(isSame);
  }

  /**
   * Prepares for another try after a failure. It keeps only the work that was finished and has not been undone.
   * Returns what it forgot, and the units that had been undone.
   */
  reopen(unfinished: string[]): { forgotten: Remembered[]; undone: string[] } {
    const open = new Set(unfinished);
    const [forgotten, undone]: [Remembered[], string[]] = [[], []];
    for (const [unit, { outcomes, yeses, timesUndone }] of this.units) {
      const isUndone = outcomes.some(({ role, outcome }) => role === "undo" && "output" in outcome);
      const stays = ({ role }: Remembered) => !isUndone && !open.has(unit) && role !== "undo";
      forgotten.push(...[...outcomes, ...yeses].filter((each) => !stays(each)));
      if (isUndone) undone.push(unit);
      this.units.set(unit, {
        outcomes: outcomes.filter(stays),
        yeses: yeses.filter(stays),
        timesUndone: timesUndone + Number(isUndone),
      });
    }
    return { forgotten, undone };
  }
}
