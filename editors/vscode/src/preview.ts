import { basename } from "node:path";
import { type TextDocument, Uri, ViewColumn, window, workspace } from "vscode";
import { Refusal } from "./answers.js";
import { execute } from "./execute.js";
import { showFailure } from "./messages.js";

const PAUSE_MS = 300;
const STYLE = `body { max-width: 50em; margin: auto; padding: 1em 2em; font-size: 14px; line-height: 1.6 }
pre { padding: 1em; overflow: auto; background: var(--vscode-textCodeBlock-background) } pre code { padding: 0; background: none }
table { border-collapse: collapse } th, td { padding: 0.3em 0.8em; border: 1px solid var(--vscode-panel-border) }`;

async function render(document: TextDocument): Promise<string> {
  const result = await execute("markdown-preview", { markdown: document.getText() }, { timeout: 30_000 });
  if (!result.ok) throw new Refusal(result.error);
  return String((result.output as { html?: unknown } | null)?.html ?? "");
}

/** A workspace may have its own `markdown-preview` skill, so the page runs no script and loads only local images. */
export async function previewMarkdown(uri?: Uri): Promise<void> {
  const document = uri ? await workspace.openTextDocument(uri) : window.activeTextEditor?.document;
  if (!document) throw new Refusal({ code: "usage", message: "Open a Markdown file first." });
  const first = await render(document);
  const place = { viewColumn: ViewColumn.Beside, preserveFocus: true };
  const roots = document.isUntitled
    ? []
    : [workspace.getWorkspaceFolder(document.uri)?.uri ?? Uri.joinPath(document.uri, "..")];
  const options = { enableScripts: false, enableForms: false, localResourceRoots: roots };
  const panel = window.createWebviewPanel(
    "skillcell.preview",
    `Preview ${basename(document.fileName)}`,
    place,
    options,
  );
  const { webview } = panel;
  const show = (html: string) => {
    webview.html = `<!doctype html><html><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src ${webview.cspSource} data:">
<base href="${webview.asWebviewUri(document.uri)}"><style>${STYLE}</style></head><body>${html}</body></html>`;
  };
  show(first);
  let latest: NodeJS.Timeout | undefined;
  const edits = workspace.onDidChangeTextDocument((event) => {
    if (event.document !== document || event.contentChanges.length === 0) return;
    clearTimeout(latest);
    const mine = setTimeout(
      () => render(document).then((html) => latest === mine && show(html), showFailure),
      PAUSE_MS,
    );
    latest = mine;
  });
  panel.onDidDispose(() => {
    edits.dispose();
    clearTimeout(latest);
    latest = undefined;
  });
}
