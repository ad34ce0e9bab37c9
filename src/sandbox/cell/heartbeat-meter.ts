import type { Meter, Sample } from "../meter.js";

// biome-ignore lint/suspicious/noControlCharactersInRegex: they frame a heartbeat within standard error
const HEARTBEAT = /\x01(\d+) (\d+)\x02/g;
/** Silence is counted in samples, not in time, so that a stalled host does not blame the cell. */
const MAX_SILENT_SAMPLES = 250;

/** Reads the reports of a cell's watchdog. A skill can forge a heartbeat, but that can only raise its figures. */
export class HeartbeatMeter implements Meter {
  #cpuMs = 0;
  #memory = 0;
  #isRead = false;
  #silentSamples = 0;

  /** Records the heartbeats in a text, and returns the text without them. */
  consume(text: string): string {
    return text.replace(HEARTBEAT, (_beat, cpuMicros: string, memory: string) => {
      this.#cpuMs = Math.max(this.#cpuMs, Number(cpuMicros) / 1000);
      this.#memory = Math.max(this.#isRead ? 0 : this.#memory, Number(memory));
      this.#isRead = false;
      this.#silentSamples = 0;
      return "";
    });
  }

  quickSample(): Sample {
    this.#isRead = true;
    return { cpuMs: this.#cpuMs, memory: this.#memory };
  }

  sample(): Sample {
    if (++this.#silentSamples > MAX_SILENT_SAMPLES) throw new Error("its watchdog has stopped reporting");
    return this.quickSample();
  }

  close(): void {
    this.#silentSamples = MAX_SILENT_SAMPLES;
  }
}
