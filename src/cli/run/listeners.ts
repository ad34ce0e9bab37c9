import type { Effect, RunInfo } from "../../contract/result.js";
import { formatSize, KB } from "../../contract/units.js";
import { clip } from "../../runners/thrown.js";
import type { CallOptions } from "../../runtime/index.js";
import type { Invocation } from "../command.js";
import type { StatusLine } from "../status-line.js";
import { say, table } from "../terminal.js";
import type { RunFlags } from "./flags.js";

const SHOWN_INPUT = 2000;

/** Connects a call to the person at the terminal, if there is one. */
export function listenersFor(
  { flags, signal, canAsk }: Invocation<object & Pick<RunFlags, "verbose">>,
  status: StatusLine,
): CallOptions {
  const ask = (heading: string, points: string[], question: string) =>
    status.pausedFor(async () => (await import("../questions.js")).askYesOrNo(heading, points, question, signal));
  const questions: CallOptions = {
    approve: ({ skill, path, abilities, isChanged }) =>
      ask(
        `\`${skill}\` (${path}) ${isChanged ? "has changed since you approved it. It " : ""}could:`,
        abilities,
        "Approve it in this workspace?",
      ),
    confirm: ({ skill, input, abilities }) =>
      ask(
        `\`${skill}\` asks you to confirm each call. It would:`,
        [
          `take the input ${clip(JSON.stringify(input), SHOWN_INPUT)}`,
          ...abilities.map((each) => `be able to ${each}`),
        ],
        "Run it?",
      ),
  };
  return {
    ...(canAsk && questions),
    door: "cli",
    traceparent: process.env.TRACEPARENT,
    onProgress: (progress) => status.update(progress),
    onSteps: ({ skill, steps }) => status.showSteps(steps, skill),
    onLog({ skill, level, message, data }) {
      if (level === "debug" && !flags.verbose) return;
      status.clear();
      const prefix = `[${skill}${level === "info" ? "" : ` ${level}`}] `;
      say(`${message}${data === undefined ? "" : ` ${JSON.stringify(data)}`}`.replace(/^/gm, () => prefix));
    },
  };
}

export function effectsInWords(effects: Effect[]): string {
  const rows = effects.map(({ skill, type, target, method, bytes }) => [
    type,
    `${method ?? ""} ${target}`,
    typeof bytes === "number" && bytes > 0 ? formatSize(bytes) : "",
    `by ${skill}`,
  ]);
  return effects.length === 0
    ? "Dry run: the call would have no effects."
    : `Dry run: nothing was done. The call would:\n${table(rows, "  ")}`;
}

export function usageInWords({ id, durationMs, cpuMs, peakMemoryKb, cached }: RunInfo): string {
  const used = cached ? "from the cache" : `${cpuMs.toFixed(1)} ms of CPU, ${formatSize(peakMemoryKb * KB)} of memory`;
  return `Run ${id}: ${durationMs.toFixed(1)} ms, ${used}.`;
}
