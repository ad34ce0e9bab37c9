import type { CaseResult } from "./run-cases.js";

/** XML cannot hold most control characters at all, even as references. */
function escaped(text: string): string {
  return text
    .toWellFormed()
    .replace(/[^\P{Cc}\t\n\r]|[\ufffe\uffff]/gu, "\uFFFD")
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function totals(results: CaseResult[]): string {
  const seconds = results.reduce((sum, { durationMs }) => sum + durationMs, 0) / 1000;
  return `tests="${results.length}" failures="${results.filter(({ ok }) => !ok).length}" time="${seconds.toFixed(3)}"`;
}

function caseElement({ skill, name, file, line, durationMs, faults }: CaseResult): string {
  const [first] = faults;
  const failure =
    first === undefined
      ? ""
      : `<failure message="${escaped(first.split("\n")[0] ?? "")}">${escaped(faults.join("\n"))}</failure>`;
  return `    <testcase classname="${escaped(skill)}" name="${escaped(name)}" file="${escaped(file)}" line="${line}" time="${(durationMs / 1000).toFixed(3)}">${failure}</testcase>`;
}

export function junitXml(results: CaseResult[]): string {
  const suites = [...new Set(results.map(({ skill }) => skill))].flatMap((skill) => {
    const own = results.filter((each) => each.skill === skill);
    return [`  <testsuite name="${escaped(skill)}" ${totals(own)}>`, ...own.map(caseElement), "  </testsuite>"];
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals(results)}>`,
    ...suites,
    "</testsuites>",
    "",
  ].join("\n");
}
