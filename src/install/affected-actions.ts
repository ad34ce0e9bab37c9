import { posix } from "node:path";
import type { Action } from "../contract/contract.js";
import type { FileMap } from "../packages/store/files.js";

/** An action of an installed skill's contract, and the files of its code that a new version changes. */
export interface AffectedAction {
  action: string;
  changed: string[];
  removed: string[];
}

const CODE = /(?:\.(?:py|(?:ba|z)?sh|[cm]?[jt]sx?|p[lm]|rb)|(?:^|\/)[^./]+)$/i;

/** The files that a command names by their path, or as a Python module. */
function filesStartedBy({ body }: Action, names: string[]): string[] {
  const words = body.kind === "process" ? body.command.flat() : [];
  const modules = words.flatMap((word) => /run_module\("([^"]+)"/.exec(word)?.[1]?.replaceAll(".", "/") ?? []);
  const isNamed = (name: string) => words.some((word) => word === name || word.includes(`}}/${name}`));
  return names.filter((name) => isNamed(name) || modules.some((module) => `/${name}`.endsWith(`/${module}.py`)));
}

/**
 * Adds every file that the started files mention, transitively. A false match only makes the user check one more
 * action.
 */
function withMentioned(started: string[], files: FileMap): string[] {
  const found = new Set(started);
  for (const name of found) {
    const text = CODE.test(name) ? new TextDecoder().decode(files.get(name)?.bytes) : "";
    const loading = text.split("\n").filter((line) => /\b(?:import|from|require\w*|use)\b/.test(line));
    const modules = new Set(loading.join("\n").match(/[\w-]+/g));
    const fileNames = new Set(text.match(/[\w-]+(?:\.[\w-]+)+/g));
    for (const other of files.keys()) {
      const { dir, base, name: stem } = posix.parse(other);
      const module = stem === "__init__" || stem === "index" ? posix.basename(dir) : stem;
      if (fileNames.has(base) || (CODE.test(other) && modules.has(module))) found.add(other);
    }
  }
  return [...found].sort();
}

export function affectedActions(actions: Action[], before: FileMap, after: FileMap): AffectedAction[] {
  const isSame = (name: string) =>
    Buffer.compare(before.get(name)?.bytes ?? Buffer.of(), after.get(name)?.bytes ?? Buffer.of()) === 0;
  return actions.flatMap((action) => {
    const used = withMentioned(filesStartedBy(action, [...before.keys()]), before);
    const removed = used.filter((name) => !after.has(name));
    const changed = used.filter((name) => after.has(name) && !isSame(name));
    return changed.length + removed.length > 0 ? [{ action: action.name ?? "", changed, removed }] : [];
  });
}

export function affectedInWords({ action, changed, removed }: AffectedAction): string {
  const facts = [...changed.map((name) => `${name} has changed`), ...removed.map((name) => `${name} is gone`)];
  return `affected action \`${action}\`: ${facts.join(", ")}`;
}
