import { type CompletionItem, CompletionItemKind, type CompletionItemProvider, Range } from "vscode";
import { answerTo, folderFor, signalOf } from "./command-line.js";
import { isManifest } from "./manifests.js";

const KINDS = {
  key: CompletionItemKind.Property,
  value: CompletionItemKind.EnumMember,
  skill: CompletionItemKind.Function,
  name: CompletionItemKind.Variable,
};

interface Suggestions {
  from: number;
  to: number;
  suggestions?: {
    label: string;
    kind: keyof typeof KINDS;
    text: string;
    type?: string;
    required?: boolean;
    description?: string;
  }[];
}

export const completion: CompletionItemProvider = {
  async provideCompletionItems(document, { line, character }, token) {
    if (!isManifest(document)) return [];
    const {
      from,
      to,
      suggestions = [],
    } = await answerTo<Suggestions>({
      folder: folderFor(document.uri),
      args: ["suggest", document.fileName, `${line + 1}:${character + 1}`],
      stdin: document.getText(),
      signal: signalOf(token),
    });
    return suggestions.map(
      ({ label, kind, text, type, required, description }): CompletionItem => ({
        label: { label, description: [type, required && "required"].filter(Boolean).join(", ") },
        kind: KINDS[kind],
        documentation: description,
        insertText: text,
        filterText: text,
        sortText: `${required ? 0 : 1}${label}`,
        range: {
          inserting: new Range(line, from - 1, line, character),
          replacing: new Range(line, from - 1, line, to - 1),
        },
      }),
    );
  },
};
