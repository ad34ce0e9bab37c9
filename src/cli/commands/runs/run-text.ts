import { replayableFailure } from "../../../contract/failed-call.js";
import type { ModelNotes } from "../../../contract/model.js";
import type { EffectRecord } from "../../../contract/record.js";
import { formatDuration, formatSize, KB } from "../../../contract/units.js";
import type { StepState } from "../../../contract/workflow.js";
import { type RunTree, withNested } from "../../../history/queries.js";
import { clip } from "../../../runners/thrown.js";
import { stepLines } from "../../step-lines.js";
import { localTime, oneLine, table } from "../../terminal.js";

function effectLine({ type, target, method, denied, error }: EffectRecord): [string, string] {
  return [`${type} ${method ?? ""} ${clip(target, 100)}`, denied ? "DENIED" : (error?.code ?? "")];
}

/** Calls and effects in the order that they began, each under its caller. */
function treeLines(run: RunTree, origin: number, indent = ""): string[] {
  const start = Date.parse(run.startedAt) - origin;
  const line = (at: number, took: number | undefined, [what, how]: [string, string], more = "") =>
    `${`+${formatDuration(at)}`.padStart(10)} ${(took === undefined ? "" : formatDuration(took)).padStart(9)}  ${indent}${more}${oneLine(`${what}  ${how}`)}`;
  const inner = [
    ...(run.effects ?? []).map((effect) => ({
      at: start + effect.startMs,
      lines: [line(start + effect.startMs, effect.durationMs, effectLine(effect), "  ")],
    })),
    ...run.calls.map((call) => ({
      at: Date.parse(call.startedAt) - origin + 0.999,
      lines: treeLines(call, origin, `${indent}  `),
    })),
  ];
  const isCut = run.callsLeftOut || run.effectsLeftOut;
  return [
    line(start, run.durationMs, [run.skill, `(${run.code ?? run.status}${indent ? `, ${run.id}` : ""})`]),
    ...inner.sort((a, b) => a.at - b.at).flatMap(({ lines }) => lines),
    ...(isCut ? [`${" ".repeat(24)}${indent}and more`] : []),
  ];
}

function turnLines({ turns = [] }: ModelNotes): string[] {
  return turns.flatMap(({ model, tokens, cost, ending, tools, cached, estimated, asked, said }, at) => {
    const used = cached
      ? "from the cache"
      : `${estimated ? "about " : ""}${tokens.input} tokens in, ${tokens.output} out`;
    const facts = [
      model,
      used,
      cost !== undefined && `cost ${Number(cost.toPrecision(3))}`,
      tools ? `called ${tools.join(", ")}` : ending,
    ];
    const quoted = (mark: string, text: string | undefined) => (text ? [`  ${mark} ${clip(oneLine(text), 300)}`] : []);
    return [`Turn ${at + 1}: ${facts.filter(Boolean).join("; ")}`, ...quoted(">", asked), ...quoted("<", said)];
  });
}

/** What the run and its nested calls changed, have held, and were refused. */
function fileSections(run: RunTree): string[] {
  const runs = withNested(run);
  const section = (heading: string, rows: string[][]) => (rows.length > 0 ? `${heading}\n${table(rows, "  ")}` : "");
  const rowsOf = (each: RunTree, state: "changes" | "held") => [
    ...(each[state] ?? []).map(({ type, path }) => [
      type,
      path,
      state === "changes" && each.direct?.notUndoable.includes(path) ? "cannot be undone" : "",
    ]),
    ...(each[`${state}LeftOut`] ? [["and", `${each[`${state}LeftOut`]} more`, ""]] : []),
  ];
  const reason = runs.find(({ direct }) => direct)?.direct?.reason;
  return [
    section(
      reason ? `Changed files, written directly since ${reason}:` : "Changed files:",
      runs.flatMap((each) => rowsOf(each, "changes")),
    ),
    ...runs.map((each) => section(`Held for \`skillcell runs apply ${each.id}\`:`, rowsOf(each, "held"))),
    section(
      "Blocked:",
      runs.flatMap(({ refused = [] }) => refused.map(({ attempt, permission }) => [attempt, `needs ${permission}`])),
    ),
  ];
}

export function runText(run: RunTree): string {
  const { error, environment, grant, logs = [] } = run;
  const json = (value: unknown) => (value === undefined ? "" : clip(JSON.stringify(value), 500));
  // The calls of a resumed run's earlier tries began before it did.
  const origin = Math.min(...[run, ...run.calls].map(({ startedAt }) => Date.parse(startedAt)));
  const worker = run.notes?.worker as { host: string; run: string } | undefined;
  const traffic = run.requests
    ? `, ${run.requests} requests (${formatSize(run.bytesSent ?? 0)} out, ${formatSize(run.bytesReceived ?? 0)} in)`
    : "";
  const used = `${formatDuration(run.cpuMs)} of CPU, ${formatSize(run.peakMemoryKb * KB)} of memory above an idle sandbox${traffic}`;
  const replayable = run.hasJournal ? run : replayableFailure(run);
  const part = replayable === run ? "" : `   # its call of ${replayable?.skill}`;
  const facts = [
    [
      "Run",
      [run.id, run.parent && `called by ${run.parent}`, run.replayOf && `a replay of ${run.replayOf}`]
        .filter(Boolean)
        .join(", "),
    ],
    ["Skill", `${run.skill} ${run.version} ${run.digest ?? ""}`],
    [
      "Status",
      [run.status, run.cached && "cached", run.dryRun && "dry run", run.unsandboxed && "unsandboxed"]
        .filter(Boolean)
        .join(", "),
    ],
    [
      origin < Date.parse(run.startedAt) ? "Resumed" : "Started",
      `${localTime(run.startedAt)}, through ${run.door}${run.caller ? `, by ${run.caller}` : ""}`,
    ],
    ["Used", run.kind === "workflow" ? "" : used],
    [
      "Grant",
      grant && !worker
        ? [...grant.permissions, ...grant.denials.map((each) => `not ${each}`)].join(", ") || "nothing"
        : "",
    ],
    [
      "Machine",
      `${environment.user}@${environment.host}, ${environment.system}, ${Object.entries(environment.versions).flat().join(" ")}`,
    ],
    ["Worker", worker ? `${worker.host}, where it is the run ${worker.run}` : ""],
    ["Command", run.command ?? ""],
    ["Input", json(run.input)],
    ["Output", json(run.output)],
    ["Replay", replayable ? `skillcell runs replay ${replayable.id}${part}` : (run.note ?? "")],
  ];
  const trace = String(error?.details.stack ?? "")
    .split("\n")
    .filter((line) => /^\s+at /.test(line));
  return [
    table(facts.filter(([, value]) => value !== "")),
    error && [`${error.message} [${error.code}]`, ...trace].join("\n"),
    stepLines((run.notes?.steps ?? []) as StepState[]).join("\n"),
    treeLines(run, origin).join("\n"),
    ...fileSections(run),
    turnLines(run.notes ?? {}).join("\n"),
    logs.length > 0 &&
      table(
        logs.map(({ atMs, level, message, data }) => [`+${formatDuration(atMs)}`, level, `${message} ${json(data)}`]),
      ),
  ]
    .filter(Boolean)
    .join("\n\n");
}
