import { expect, test } from "vitest";
import { findingsIn } from "../../editors/vscode/src/findings.js";

test("an output's findings are its parts with a line, and with a file or a message", () => {
  const output = {
    risks: [{ file_path: "a.js", line_number: 2, risk_type: "eval_usage" }],
    build: {
      errors: [
        { line: 3, message: "Bad." },
        { file: "b", line: 1, message: "Mild.", severity: "info" },
      ],
    },
    highlights: [{ file: "e", line: 5 }],
    lintErrors: [{ file: "f", line: 6 }],
    others: [{ line: 4, data: 1 }, { file: "c", line: 0 }, { file: "c", line: "1" }, { path: "d", count: 2 }, null],
  };
  expect(findingsIn(output)).toEqual([
    { file: "a.js", line: 2, message: "risk_type: eval_usage", severity: "Warning" },
    { line: 3, message: "Bad.", severity: "Error" },
    { file: "b", line: 1, message: "Mild.", severity: "Information" },
    { file: "e", line: 5, message: "highlights", severity: "Information" },
    { file: "f", line: 6, message: "lintErrors", severity: "Error" },
  ]);
  expect(findingsIn(Array(5000).fill({ file: "a", line: 1 }))).toHaveLength(1000);
});
