import { basename, dirname, extname, join } from "node:path";
import {
  type Disposable,
  EventEmitter,
  ThemeColor,
  ThemeIcon,
  type TreeItem,
  TreeItemCollapsibleState,
  Uri,
  window,
  workspace,
} from "vscode";
import { type Failure, type Problem, Refusal, type Skill, type Status } from "./answers.js";
import { start } from "./command-line.js";
import { plain } from "./messages.js";
import type { Target } from "./target.js";

type Row = TreeItem & Partial<Target> & { children?: Row[] };

const RETRY_MS = 5000;
const SCOPES = { workspace: "Workspace", user: "User", system: "System", bundled: "Bundled" };
const ERROR = new ThemeColor("list.errorForeground");
const ICONS = {
  ready: new ThemeIcon("tools"),
  "needs approval": new ThemeIcon("lock", new ThemeColor("list.warningForeground")),
  untrusted: new ThemeIcon("workspace-untrusted", ERROR),
  broken: new ThemeIcon("error", ERROR),
};

const opening = (path: string) => ({ title: "Open", command: "vscode.open", arguments: [Uri.file(path)] });

function group(id: string, label: string, children: Row[]): Row[] {
  return children.length > 0 ? [{ id, label, children, collapsibleState: TreeItemCollapsibleState.Expanded }] : [];
}

function skillRow(folder: string, { name, version, description, path, file, status, reason }: Skill): Row {
  return {
    folder,
    reference: name,
    manifest: join(path, file),
    id: `${folder}\n${name}`,
    label: name,
    iconPath: ICONS[status],
    description: status === "ready" ? version : status,
    tooltip: [description, reason].filter(Boolean).join("\n\n"),
    accessibilityInformation: { label: `${name}, ${status}` },
    contextValue: status === "needs approval" ? "skillcell.unapproved" : "skillcell.skill",
    command: opening(join(path, file)),
  };
}

function problemRow({ path, message }: Problem): Row {
  const [label, command] = extname(path) ? [basename(dirname(path)), opening(path)] : [basename(path), undefined];
  return { label, description: message, tooltip: message, iconPath: ICONS.broken, command };
}

function folderRows(folder: string, { skills, problems }: Status): Row[] {
  const inScope = (scope: string) =>
    skills.filter((skill) => skill.scope === scope).map((skill) => skillRow(folder, skill));
  return [
    ...group(`${folder}:problems`, "Not loaded", problems.map(problemRow)),
    ...Object.entries(SCOPES).flatMap(([scope, label]) => group(`${folder}:${scope}`, label, inScope(scope))),
  ];
}

/** Shows what `status --watch` prints, which runs only while the tree can be seen. */
export class SkillTree implements Disposable {
  readonly #changed = new EventEmitter<void>();
  readonly #statuses = new Map<string, Status & { problem?: string }>();
  readonly #view = window.createTreeView<Row>("skillcell.skills", {
    treeDataProvider: {
      onDidChangeTreeData: this.#changed.event,
      getTreeItem: (row) => row,
      getChildren: (row) => (row ? row.children : this.#roots()),
    },
  });
  #watching = new AbortController();

  constructor() {
    this.#view.onDidChangeVisibility(() => this.refresh());
    this.refresh();
  }

  refresh(): void {
    this.#watching.abort();
    this.#watching = new AbortController();
    if (!this.#view.visible || !workspace.isTrusted) return;
    for (const { uri } of workspace.workspaceFolders ?? []) this.#watch(uri.fsPath, this.#watching.signal);
    this.#changed.fire();
  }

  dispose(): void {
    this.#watching.abort();
    this.#view.dispose();
  }

  #roots(): Row[] {
    const folders = workspace.workspaceFolders ?? [];
    return folders.flatMap(({ name, uri: { fsPath } }) => {
      const rows = folderRows(fsPath, this.#statuses.get(fsPath) ?? { skills: [], problems: [] });
      return folders.length > 1 ? group(fsPath, name, rows) : rows;
    });
  }

  async #watch(folder: string, signal: AbortSignal): Promise<void> {
    let refusal: Refusal | undefined;
    const onLine = (line: string) => {
      const answer: Status & { error?: Failure } = line.startsWith("{") ? JSON.parse(line) : undefined;
      if (!answer || signal.aborted) return;
      refusal = answer.error && new Refusal(answer.error);
      if (!refusal) this.#show(folder, answer);
    };
    const watch = async () => start({ folder, args: ["status", "--watch"], signal }, onLine).ended;
    const noAnswer = await watch().catch((error: Error) => error);
    if (signal.aborted) return;
    this.#show(folder, { skills: [], problems: [], problem: (refusal ?? noAnswer).message });
    setTimeout(() => signal.aborted || this.#watch(folder, signal), RETRY_MS);
  }

  #show(folder: string, status: Status & { problem?: string }): void {
    this.#statuses.set(folder, status);
    const messages = (workspace.workspaceFolders ?? []).flatMap(
      ({ uri }) => this.#statuses.get(uri.fsPath)?.problem ?? [],
    );
    this.#view.message = plain([...new Set(messages)].join("\n")) || undefined;
    this.#changed.fire();
  }
}
