import { FileType, type Uri, window, workspace } from "vscode";
import { Refusal } from "./answers.js";

/** What a skill is run on: a selection, a file or a folder. */
export interface Subject {
  uri: Uri;
  noun: string;
  /** Its text, as the editor has it. A folder has none. */
  text?(): Promise<string>;
  /** Its path, once it is saved. A selection has none. */
  path?(): Promise<string>;
  /** How many lines of the file come before the subject. */
  linesAbove: number;
}

export function selectionSubject(): Subject {
  const editor = window.activeTextEditor;
  if (!editor || editor.selection.isEmpty) throw new Refusal({ code: "usage", message: "Select some text first." });
  const { document, selection } = editor;
  const text = document.getText(selection);
  return { uri: document.uri, noun: "the selection", text: async () => text, linesAbove: selection.start.line };
}

export async function fileSubject(uri = window.activeTextEditor?.document.uri): Promise<Subject> {
  if (!uri) throw new Refusal({ code: "usage", message: "Open a file first." });
  const text = async () => (await workspace.openTextDocument(uri)).getText();
  if (uri.scheme !== "file") return { uri, noun: "the text", text, linesAbove: 0 };
  const path = async () => {
    await workspace.textDocuments.find((each) => each.isDirty && each.fileName === uri.fsPath)?.save();
    return workspace.asRelativePath(uri, false);
  };
  const isFolder = (await workspace.fs.stat(uri)).type & FileType.Directory;
  return { uri, path, linesAbove: 0, ...(isFolder ? { noun: "the folder" } : { noun: "the file", text }) };
}
