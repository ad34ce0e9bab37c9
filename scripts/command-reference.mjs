import { importSource } from "./import-source.mjs";

const { COMMANDS, COMMON_FLAGS } = await importSource("src/cli/program.ts");
const cell = (text) => text.replaceAll("|", "\\|");

function flagTable(flags) {
  const rows = flags.map(
    ({ usage, help, repeats }) => `| \`${cell(usage)}\` | ${cell(help)}${repeats ? " Repeats." : ""} |`,
  );
  return rows.length > 0 ? [["| Flag | |", "| --- | --- |", ...rows].join("\n")] : [];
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
