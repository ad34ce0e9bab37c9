import { basename } from "node:path";
import { CodeLens, type CodeLensProvider, type DocumentSelector, Range, type TextDocument, workspace } from "vscode";
import { folderFor } from "./command-line.js";

export const MAYBE_MANIFESTS: DocumentSelector = [
  { scheme: "file", pattern: "**/{*.yaml,*.yml,skill.json,manifest.json}" },
];

/** Other tools have YAML files with `steps`, and `manifest.json` files, so those two go by their text. */
export function isManifest(document: TextDocument): boolean {
  if (document.uri.scheme !== "file" || !workspace.isTrusted || !workspace.workspaceFolders?.length) return false;
  const name = basename(document.fileName).toLowerCase();
  if (/^(?:skills?\.ya?ml|skill\.json)$/.test(name)) return true;
  if (name === "manifest.json")
    return (
      /"(?:entry|command|prompt|steps|mcp|actions|execution|(?:in|out)put(?:_schema|Schema)?)"\s*:/.test(
        document.getText(),
      ) && !/"(?:manifest_version|start_url|short_name)"/.test(document.getText())
    );
  return /\.ya?ml$/.test(name) && /^steps *:/m.test(document.getText()) && /[\s{]skill *:/.test(document.getText());
}

export const lenses: CodeLensProvider = {
  provideCodeLenses(document) {
    if (!isManifest(document)) return [];
    const target = { folder: folderFor(document.uri), reference: document.fileName };
    // Only code in a cell takes a debugger.
    const runsElsewhere = /^(?:[ \t]{0,2}")?(?:steps|command|prompt|url|mcp)"? *:/m.test(document.getText());
    return ["Run", "Test", ...(runsElsewhere ? [] : ["Debug"])].map(
      (title) =>
        new CodeLens(new Range(0, 0, 0, 0), {
          title,
          command: `skillcell.${title.toLowerCase()}`,
          arguments: [target],
        }),
    );
  },
};
