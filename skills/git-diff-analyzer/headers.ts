import { truncated } from "./errors.js";
import type { Lines } from "./lines.js";
import { labelName, repeatedPath, splitPair, unquote, withoutPrefixes } from "./paths.js";

export interface ChangedFile {
  path: string;
  change_type: "added" | "deleted" | "modified";
  added_lines: number;
  deleted_lines: number;
  old_path?: string;
  binary?: true;
}

export interface Header {
  file: ChangedFile;
  /** For a file that git adds or deletes: the digits of its mode that tell a file, a link and a submodule apart. */
  kind?: string | undefined;
}

const GIT_FIELD =
  /^((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:(?:dis)?similarity )?index) /;
const SUBMODULE = /^Submodule (.{1,4096}) [\da-f]{4,64}\.{2,3}[\da-f]{4,64}(?: \(([a-z ]+)\))?:?$/;
/** How `diff -N` dates a file that does not exist, in any time zone. */
const EPOCH = /\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00/;

function changedFile(path: string, isAdded: boolean, isDeleted: boolean): ChangedFile {
  const change_type = isAdded ? "added" : isDeleted ? "deleted" : "modified";
  return { path, change_type, added_lines: 0, deleted_lines: 0 };
}

function takeLabels(lines: Lines): [string, string] | undefined {
  if (!lines.current?.startsWith("--- ") || !lines.peek()?.startsWith("+++ ")) return undefined;
  return [lines.take("--- ") ?? "", lines.take("+++ ") ?? ""];
}

function takeFields(lines: Lines): Map<string, string> {
  const fields = new Map<string, string>();
  for (;;) {
    const name = GIT_FIELD.exec(lines.current ?? "")?.[1];
    if (name === undefined) return fields;
    fields.set(name, lines.take(`${name} `) ?? "");
  }
}

function gitPaths(pair: string, fields: Map<string, string>, labels?: string[]): (string | undefined)[] {
  const from = fields.get("rename from") ?? fields.get("copy from");
  const to = fields.get("rename to") ?? fields.get("copy to");
  if (from !== undefined && to !== undefined) return [unquote(from), unquote(to)];
  const path = repeatedPath(pair);
  return path === undefined ? withoutPrefixes(labels?.map(labelName) ?? splitPair(pair)) : [path, path];
}

function gitHeader(lines: Lines): Header | undefined {
  const pair = lines.take("diff --git ");
  if (pair === undefined) return undefined;
  const fields = takeFields(lines);
  const labels = takeLabels(lines);
  const isBinary = !labels && (lines.take("Binary files ") ?? lines.take("GIT binary patch")) !== undefined;
  const [from, to] = gitPaths(pair, fields, labels);
  const [newMode, oldMode] = [fields.get("new file mode"), fields.get("deleted file mode")];
  const file = changedFile(
    to ?? from ?? pair,
    newMode !== undefined || fields.has("copy to") || from === undefined,
    oldMode !== undefined || to === undefined,
  );
  if (from !== undefined && from !== file.path) file.old_path = from;
  if (isBinary) file.binary = true;

  const needsNoHunk = isBinary || (!labels && [...fields.keys()].some((name) => / (?:mode|to)$/.test(name)));
  if (!needsNoHunk && !lines.current?.startsWith("@@ ")) {
    if (lines.peek() === undefined && (labels || fields.size > 0)) throw truncated(file.path, lines.number);
    if (fields.size === 0) return undefined;
  }
  return { file, kind: (newMode ?? oldMode)?.slice(0, 2) };
}

function plainHeader(lines: Lines): Header | undefined {
  const labels = takeLabels(lines);
  if (!labels || !lines.current?.startsWith("@@ ")) return undefined;
  const [from, to] = withoutPrefixes(labels.map(labelName));
  const isAdded = from === undefined || (EPOCH.test(labels[0]) && lines.current.startsWith("@@ -0,0 "));
  const isDeleted = to === undefined || (EPOCH.test(labels[1]) && lines.current.includes(" +0,0 @@"));
  return { file: changedFile(to ?? from ?? "", isAdded, isDeleted) };
}

/** A binary file in the output of `diff -r`. */
function binaryNotice(lines: Lines): Header | undefined {
  const line = lines.current ?? "";
  if (!line.startsWith("Binary files ") || !line.endsWith(" differ") || !line.includes(" and ")) return undefined;
  lines.advance();
  const path = unquote(line.slice(line.lastIndexOf(" and ") + " and ".length, -" differ".length));
  return { file: { ...changedFile(path, false, false), binary: true } };
}

/** With `diff.submodule=log`, this line replaces the one-line patch that `--numstat` counts. */
function submoduleNotice(lines: Lines): Header | undefined {
  const [, path, note] = SUBMODULE.exec(lines.current ?? "") ?? [];
  if (path === undefined) return undefined;
  lines.advance();
  const [isAdded, isDeleted] = [note === "new submodule", note === "submodule deleted"];
  const counts = { added_lines: isDeleted ? 0 : 1, deleted_lines: isAdded ? 0 : 1 };
  return { file: { ...changedFile(path, isAdded, isDeleted), ...counts } };
}

/** Reads a file's header, up to its first hunk. Text that only starts like a header may be passed over. */
export function readHeader(lines: Lines): Header | undefined {
  return gitHeader(lines) ?? plainHeader(lines) ?? binaryNotice(lines) ?? submoduleNotice(lines);
}
