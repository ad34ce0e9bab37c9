import { type Change, readDiff } from "./diff.js";
import type { Risk } from "./risks.js";

interface Input {
  diff_output: string;
  repo_root?: string;
  max_file_size_kb?: number;
}

interface Output {
  summary: { total_files: number; added_lines: number; deleted_lines: number; modified_lines: number };
  files: Change["file"][];
  risks: Risk[];
  not_scanned: string[];
  warnings?: string[];
}

export function execute({ diff_output, max_file_size_kb = 512 }: Input): Output {
  const { changes, warnings } = readDiff(diff_output, max_file_size_kb * 1024);
  const files = changes.map(({ file }) => file);
  const added = files.reduce((sum, file) => sum + file.added_lines, 0);
  const deleted = files.reduce((sum, file) => sum + file.deleted_lines, 0);
  return {
    summary: { total_files: files.length, added_lines: added, deleted_lines: deleted, modified_lines: added + deleted },
    files,
    risks: changes.flatMap(({ risks, isScanned }) => (isScanned ? risks : [])),
    not_scanned: changes.filter(({ isScanned }) => !isScanned).map(({ file }) => file.path),
    ...(warnings.length > 0 && { warnings }),
  };
}
