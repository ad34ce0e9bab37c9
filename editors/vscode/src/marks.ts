import { Diagnostic, DiagnosticSeverity, Range, type TextDocument } from "vscode";
import type { Severity } from "./findings.js";

/** Marks a line, counted from 1, without its indentation where the text is at hand. */
export function markOf(
  line: number,
  message: string,
  severity: Severity,
  source: string,
  document?: TextDocument,
): Diagnostic {
  const at = Math.min(line, document?.lineCount ?? 2 ** 30) - 1;
  const start = document?.lineAt(at).firstNonWhitespaceCharacterIndex ?? 0;
  const end = document?.lineAt(at).text.length ?? 1000;
  return Object.assign(new Diagnostic(new Range(at, start, at, end), message, DiagnosticSeverity[severity]), {
    source,
  });
}
