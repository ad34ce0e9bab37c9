import { statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { relative } from "node:path";
import { vi } from "vitest";

/* As much of the editor's API as running a skill uses. The command behind it is the real one. */

const uriOf = (parts) => ({ scheme: "file", fsPath: parts.path, ...parts, toString: () => parts.path });
const disposable = { dispose() {} };
let contents;

export const Uri = { from: uriOf, file: (path) => uriOf({ path }) };
export const [ViewColumn, ProgressLocation, commands] = [{}, {}, {}];
export const FileType = { Directory: 2 };
export const DiagnosticSeverity = { Error: "Error", Warning: "Warning", Information: "Information" };
export class Range {
  constructor(readonly line) {}
}
export class Diagnostic {
  constructor(
    readonly range,
    readonly message,
  ) {}
}
export class McpStdioServerDefinition {
  constructor(
    readonly label,
    readonly command,
    readonly args,
  ) {}
}

export const seen = { opened: [], marks: [], progress: [], provider: undefined };
export const settings = new Map();
export const debug = { startDebugging: vi.fn() };
export const lm = { registerMcpServerDefinitionProvider: (_id, provider) => Object.assign(seen, { provider }) };
export const languages = {
  createDiagnosticCollection: () => ({
    clear: () => seen.marks.splice(0),
    set: (entries) => seen.marks.push(...entries.map(([uri, [mark]]) => [uri.path, mark.range.line, mark.message])),
  }),
};
export const window = {
  ...{ showWarningMessage: vi.fn(), showErrorMessage: vi.fn(), showInputBox: vi.fn(), showQuickPick: vi.fn() },
  createOutputChannel: () => ({ appendLine() {} }),
  showTextDocument: (uri) => seen.opened.push([uri.path, contents.provideTextDocumentContent(uri)]),
  withProgress: (_options, work) =>
    work({ report: ({ message }) => seen.progress.push(message) }, { onCancellationRequested() {} }),
};
export const workspace = {
  ...{ isTrusted: true, workspaceFolders: [], textDocuments: [] },
  fs: { stat: async ({ path }) => ({ type: statSync(path).isDirectory() ? FileType.Directory : 1 }) },
  getConfiguration: () => settings,
  getWorkspaceFolder: ({ path }) => workspace.workspaceFolders.find(({ uri }) => path.startsWith(uri.path)),
  asRelativePath: (uri) => relative(workspace.getWorkspaceFolder(uri).uri.path, uri.path),
  openTextDocument: async ({ path }) => ({ getText: () => readFile(path, "utf8") }),
  onDidCloseTextDocument: () => disposable,
  registerTextDocumentContentProvider(_scheme, provider) {
    contents = provider;
    return disposable;
  },
};
