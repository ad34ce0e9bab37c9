import { resolve } from "node:path";
import {
  type Diagnostic,
  type DiagnosticCollection,
  type Disposable,
  languages,
  Uri,
  ViewColumn,
  window,
  workspace,
} from "vscode";
import type { Finding } from "./findings.js";
import { markOf } from "./marks.js";
import type { Subject } from "./subject.js";

const SCHEME = "skillcell-result";

/** Outputs as read-only documents, and each skill's last findings as diagnostics. */
export class Results implements Disposable {
  readonly #texts = new Map<string, string>();
  readonly #findings = new Map<string, DiagnosticCollection>();
  readonly #registered = [
    workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: ({ query }) => this.#texts.get(query) ?? "This result is gone. Run the skill again.",
    }),
    workspace.onDidCloseTextDocument(({ uri }) => uri.scheme === SCHEME && this.#texts.delete(uri.query)),
  ];

  async open(name: string, output: unknown): Promise<void> {
    const isText = typeof output === "string";
    const text = isText ? output : JSON.stringify(output, undefined, 2);
    // The editor fetches the `$schema` of a JSON document, which would be a request of the skill's choosing.
    const ending = isText || Object.hasOwn(Object(output), "$schema") ? "txt" : "json";
    const uri = Uri.from({ scheme: SCHEME, path: `/${name} result.${ending}`, query: crypto.randomUUID() });
    this.#texts.set(uri.query, text);
    await window.showTextDocument(uri, { viewColumn: ViewColumn.Beside, preserveFocus: true, preview: true });
  }

  /** A skill can mark only the workspace's files, and what it was run on. */
  mark(source: string, findings: Finding[], folder: string, subject?: Subject): void {
    const collection = this.#findings.get(source) ?? languages.createDiagnosticCollection(`skillcell ${source}`);
    this.#findings.set(source, collection);
    collection.clear();
    collection.set(
      findings.flatMap(({ file, line, message, severity }): [Uri, Diagnostic[]][] => {
        const uri = file === undefined ? subject?.uri : Uri.file(resolve(folder, file));
        if (!uri || !(workspace.getWorkspaceFolder(uri) || `${uri}` === `${subject?.uri}`)) return [];
        const document = workspace.textDocuments.find((each) => `${each.uri}` === `${uri}`);
        const above = file === undefined ? (subject?.linesAbove ?? 0) : 0;
        return [[uri, [markOf(line + above, message, severity, source, document)]]];
      }),
    );
  }

  clearFindings(): void {
    for (const collection of this.#findings.values()) collection.dispose();
    this.#findings.clear();
  }

  dispose(): void {
    this.clearFindings();
    for (const each of this.#registered) each.dispose();
  }
}
