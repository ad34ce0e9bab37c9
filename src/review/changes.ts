import type { Role } from "./content.js";

/** How one file differs between two versions of a skill. */
export interface ShippedChange {
  file: string;
  type: "added" | "changed" | "removed";
  role: Role;
  /** Absent where the lines are not compared, or none differs. `note` then says why. */
  lines?: { added: number; removed: number };
  note?: string;
}

/** The order in which changes are shown. */
export const ROLES: Role[] = ["code", "instructions", "manifest", "other"];
/** A summary lists this many files of each role. */
const MAX_LISTED = 12;

export function hasNewCode(files: ShippedChange[]): boolean {
  return files.some(({ role, type }) => role === "code" && type !== "removed");
}

export function fileChangesInWords(files: ShippedChange[]): string[] {
  return ROLES.flatMap((role) => {
    const all = files.filter((change) => change.role === role);
    const listed = all.slice(0, MAX_LISTED).map(({ file, type, lines, note }) => {
      const size = lines ? `+${lines.added} -${lines.removed}` : note;
      return `${type} ${role === "other" ? "file" : role}: ${file} (${size})`;
    });
    return all.length > MAX_LISTED
      ? [...listed, `and ${all.length - MAX_LISTED} more, which \`--diff\` shows`]
      : listed;
  });
}
