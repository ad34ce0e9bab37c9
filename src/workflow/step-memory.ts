import type { Outcome } from "../contract/workflow.js";
import type { Attempt } from "./engine.js";
import type { UnitMemory } from "../transports/temporal/messages.js";

/** What one workflow of a run has done. After a failure, another try keeps the work that still stands. */
export class Memory {
  readonly units: Map<string, UnitMemory>;

  constructor(units: [string, UnitMemory][] = []) {
    this.units = new Map(JSON.parse(JSON.stringify(units)));
  }

  of(unit: string): UnitMemory {
    const standing = this.units.get(unit) ?? { outcomes: [], yeses: [], timesUndone: 0 };
    this.units.set(unit, standing);
    return standing;
  }

  recall({ unit, role, attempt, input }: Attempt): Outcome | undefined {
    const isSame = (old: UnitMemory["outcomes"][number]) =>
      old.role === role &&
      old.attempt === attempt &&
      (old.input === undefined || JSON.stringify(old.input) === JSON.stringify(input));
    return this.units.get(unit)?.outcomes.find(isSame)?.outcome;
  }

  reopen(unfinished: string[]): void {
    const open = new Set(unfinished);
    for (const [unit, { outcomes, yeses, timesUndone }] of this.units) {
      const isUndone = outcomes.some(({ role, outcome }) => role === "undo" && "output" in outcome);
      const stands = ({ role }: Pick<Attempt, "role">) => !isUndone && !open.has(unit) && role !== "undo";
      this.units.set(unit, {
        outcomes: outcomes.filter(stands),
        yeses: yeses.filter(stands),
        timesUndone: timesUndone + Number(isUndone),
      });
    }
  }
}
