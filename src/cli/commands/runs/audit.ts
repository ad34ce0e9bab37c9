import { type AuditLine, auditLines, verifyChain } from "../../../history/audit.js";
import { choiceOf, readFilter, type TypedFilter } from "../../../history/read-filter.js";
import type { Command } from "../../command.js";
import { printData, printJson, roomToPrint } from "../../terminal.js";
import { FILTER_FLAGS } from "./filters.js";

const PLAIN = [
  "seq",
  "event",
  "startedAt",
  "user",
  "host",
  "caller",
  "door",
  "id",
  "parent",
  "skill",
  "version",
  "digest",
  "workspace",
  "status",
  "code",
  "durationMs",
  "inputHash",
  "outputHash",
] as const;

function cellsOf(line: AuditLine): unknown[] {
  const effects = line.effects?.map(({ type, target, denied }) => `${denied ? "denied " : ""}${type} ${target}`);
  return [
    ...PLAIN.map((name) => line[name]),
    line.grant?.permissions?.join("\n"),
    line.grant?.denials.join("\n"),
    effects?.join("\n"),
    line.hash,
  ];
}

async function printCsv(lines: Iterable<AuditLine>): Promise<void> {
  const { stringify } = await import("csv-stringify/sync");
  const print = (cells: unknown[]) =>
    printData(stringify([cells], { escape_formulas: true, record_delimiter: "windows", quoted_match: /[\r\n;\t]/ }));
  print([...PLAIN, "permissions", "denials", "effects", "hash"]);
  for (const line of lines) {
    print(cellsOf(line));
    if (!(await roomToPrint())) return;
  }
}

async function printJsonLines(lines: Iterable<AuditLine>): Promise<void> {
  for (const line of lines) {
    printJson(line, false);
    if (!(await roomToPrint())) return;
  }
}

export const runsAudit: Command<TypedFilter & { format?: string; verify?: boolean; head?: string }> = {
  name: "runs audit",
  summary: "Export who ran and approved what, under which grant and with which effects.",
  flags: [
    { usage: "--format <format>", help: "`jsonl` (the default) or `csv`." },
    { usage: "--verify", help: "Check the hash chain for edits and gaps, and print its head." },
    { usage: "--head <hash>", help: "Verify too that the chain still holds a head that you kept." },
    ...FILTER_FLAGS,
  ],
  async run({ host, flags }) {
    const format = choiceOf("--format", flags.format ?? "jsonl", ["jsonl", "csv"]);
    const database = host.history.settled();
    if (flags.verify || flags.head !== undefined) {
      const found = verifyChain(database, flags.head);
      const pruned = found.pruned > 0 ? `, after ${found.pruned} that were pruned` : "";
      return {
        data: { ok: true, ...found },
        text: `The chain holds: ${found.records} records${pruned}.\nHead: ${found.head || "none"}`,
      };
    }
    const lines = auditLines(database, readFilter(flags));
    if (flags.json) return { data: { records: [...lines] } };
    await (format === "csv" ? printCsv(lines) : printJsonLines(lines));
    return { data: undefined };
  },
};
