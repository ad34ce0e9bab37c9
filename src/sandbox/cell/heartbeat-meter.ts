import type { Meter, Sample } from "../meter.js";

// biome-ignore lint/suspicious/noControlCharactersInRegex: they frame a heartbeat within standard error
const HEARTBEAT = /\x01(\d+) (\d+)\x02/g;
/** Counted in looks, not in time, so that a host that was itself held up does not blame the cell. */
const MAX_SILENT_LOOKS = 250;

/** Listens to the watchdog within a cell. A skill can forge a beat, but that only ever raises its figures. */
export class HeartbeatMeter implements Meter {
  #cpuMs = 0;
  #memory = 0;
  #isRead = false;
  #silentLooks = 0;

  /** Gives the text without its heartbeats. */
  hear(text: string): string {
    return text.replace(HEARTBEAT, (_beat, cpuMicros: string, memory: string) => {
      this.#cpuMs = Math.max(this.#cpuMs, Number(cpuMicros) / 1000);
      this.#memory = Math.max(this.#isRead ? 0 : this.#memory, Number(memory));
      this.#isRead = false;
      this.#silentLooks = 0;
      return "";
    });
  }

  glance(): Sample {
    this.#isRead = true;
    return { cpuMs: this.#cpuMs, memory: this.#memory };
  }

  sample(): Sample {
    if (++this.#silentLooks > MAX_SILENT_LOOKS) throw new Error("its watchdog has stopped reporting");
    return this.glance();
  }

  close(): void {
    this.#silentLooks = MAX_SILENT_LOOKS;
  }
}
