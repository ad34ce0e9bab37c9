import { realpath } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { type Diagnostic, type Disposable, languages, type TextDocument, window, workspace } from "vscode";
import type { Problem } from "./answers.js";
import { answerTo, folderFor } from "./command-line.js";
import type { Severity } from "./findings.js";
import { isManifest } from "./manifests.js";
import { markOf } from "./marks.js";

const PAUSE_MS = 300;

async function marksFor(document: TextDocument, signal: AbortSignal): Promise<Diagnostic[]> {
  const { fileName, uri } = document;
  const request = {
    folder: folderFor(uri),
    args: ["validate", "--stdin", fileName],
    stdin: document.getText(),
    signal,
  };
  const { problems, warnings = [], error } = await answerTo<{ problems?: Problem[]; warnings?: Problem[] }>(request);
  if (!problems)
    return !error || error.code === "not_found" ? [] : [markOf(1, error.message, "Error", "skillcell", document)];
  const folder = await realpath(dirname(fileName));
  // A problem in another of the skill's files is shown on the first line, with its location.
  const marking =
    (severity: Severity) =>
    ({ path, line, message, hint = "" }: Problem) => {
      const isHere = path === join(folder, basename(fileName)) || path === folder;
      const place = isHere ? "" : `${relative(folder, path)}${line ? `:${line}` : ""}: `;
      return markOf((isHere && line) || 1, `${place}${message} ${hint}`.trim(), severity, "skillcell", document);
    };
  return [...problems.map(marking("Error")), ...warnings.map(marking("Warning"))];
}

/** Marks what `validate` finds in each open manifest, saved or not. */
export class Checker implements Disposable {
  readonly #marks = languages.createDiagnosticCollection("skillcell");
  readonly #pending = new Map<TextDocument, AbortController>();
  readonly #listeners = [
    workspace.onDidOpenTextDocument((document) => this.#check(document)),
    workspace.onDidChangeTextDocument(({ document }) => this.#check(document)),
    workspace.onDidCloseTextDocument((document) => this.#check(document)),
    // A skill that the manifest names may have been installed since the last check.
    window.onDidChangeActiveTextEditor((editor) => editor && this.#check(editor.document)),
    // The saved file may be a skill's code, or a skill that a workflow names.
    workspace.onDidSaveTextDocument(() => this.checkAll()),
  ];

  checkAll(): void {
    for (const document of workspace.textDocuments) this.#check(document);
  }

  dispose(): void {
    for (const pending of this.#pending.values()) pending.abort();
    for (const each of [this.#marks, ...this.#listeners]) each.dispose();
  }

  #check(document: TextDocument): void {
    const wasChecked = this.#pending.get(document);
    wasChecked?.abort();
    this.#pending.delete(document);
    if (document.isClosed || !isManifest(document)) {
      if (wasChecked) this.#marks.delete(document.uri);
      return;
    }
    const pending = new AbortController();
    const { signal } = pending;
    this.#pending.set(document, pending);
    setTimeout(async () => {
      if (signal.aborted) return;
      const marks = await marksFor(document, signal).catch(({ message }: Error) => [
        markOf(1, `This file was not checked. ${message}`, "Information", "skillcell"),
      ]);
      if (!signal.aborted) this.#marks.set(document.uri, marks);
    }, PAUSE_MS);
  }
}
