import { importSource } from "./import-source.mjs";

const { COMMANDS, COMMON_FLAGS } = await importSource("src/cli/program.ts", [
  "*/temporal/open.js",
  "*/temporal/client/schedules.js",
  "*/temporal-runs.js",
]);
const cell = (text) => text.replaceAll("|", "\\|");

/** Padded as the formatter would pad it, so that the generated page passes the check as it is. */
function flagTable(flags) {
  if (flags.length === 0) return [];
  const head = ["Flag", ""];
  const rows = flags.map(({ usage, help, repeats }) => [
    `\`${cell(usage)}\``,
    cell(help) + (repeats ? " Repeats." : ""),
  ]);
  const widths = head.map((_, at) => Math.max(...[head, ...rows].map((row) => row[at].length)));
  const line = (row) => `| ${row.map((text, at) => text.padEnd(widths[at])).join(" | ")} |`;
  return [[head, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n")];
}

const sections = [
  "# Commands",
  "<!-- Generated: node scripts/command-reference.mjs > docs/commands.md -->",
  "Data goes to standard output, and all else to standard error. [Running skills](running.md) covers input, results and exit statuses. Every command takes these flags:",
  ...flagTable(COMMON_FLAGS),
  ...COMMANDS.flatMap(({ name, args, summary, flags }) => [
    `## \`skillcell ${[name, args].join(" ").trim()}\``,
    summary,
    ...flagTable(flags),
  ]),
];
console.log(sections.join("\n\n"));
