import type { SkillcellError } from "../contract/errors.js";
import { type LimitName, type Limits, limitExceeded } from "../contract/limits.js";
import type { Usage } from "../contract/result.js";
import { KB } from "../contract/units.js";
import type { Sample } from "./meter.js";

/**
 * Enforces one call's limits on time, CPU, memory and output. Each method returns the error that ends the call, if any.
 */
export class Budget {
  readonly #limits: Limits;
  readonly #usage: Usage;
  readonly #baseline: Sample;
  readonly #deadline: number;
  #chargedCpuMs: number;
  #outputBytes = 0;

  constructor(limits: Limits, usage: Usage, baseline: Sample) {
    this.#limits = limits;
    this.#usage = usage;
    this.#baseline = baseline;
    this.#chargedCpuMs = baseline.cpuMs;
    this.#deadline = performance.now() + limits.timeout;
  }

  charge({ cpuMs, memory }: Sample): SkillcellError | undefined {
    const usage = this.#usage;
    // Only the increase is added, since the programs that the call runs add their time too.
    usage.cpuMs = Math.round((usage.cpuMs + Math.max(0, cpuMs - this.#chargedCpuMs)) * 1000) / 1000;
    this.#chargedCpuMs = Math.max(this.#chargedCpuMs, cpuMs);
    usage.peakMemoryKb = Math.max(usage.peakMemoryKb, Math.round((memory - this.#baseline.memory) / KB));
    if (usage.peakMemoryKb * KB > this.#limits.memory) return this.exceeded("memory");
    if (usage.cpuMs > this.#limits.cpu) return this.exceeded("cpu");
    return performance.now() > this.#deadline ? this.exceeded("timeout") : undefined;
  }

  chargeOutput(bytes: number): SkillcellError | undefined {
    this.#outputBytes += bytes;
    return this.#outputBytes > this.#limits.output ? this.exceeded("output") : undefined;
  }

  exceeded(limit: LimitName): SkillcellError {
    return limitExceeded(limit, this.#limits);
  }
}
