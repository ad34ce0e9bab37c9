import { heading, inline, paragraph } from "./escape.js";

type Row = Record<string, unknown>;

/** Records with more distinct keys than this make a table of mostly empty cells. */
const MAX_COLUMNS = 64;
const EMPTY = "_None._";

function isRecord(value: unknown): value is Row {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isNested(value: unknown): boolean {
  return typeof value === "object" && value !== null;
}

function table(header: string[], rows: unknown[][]): string {
  const lines = [header.map(inline), header.map(() => "---"), ...rows.map((row) => row.map(inline))];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function listBlocks(items: unknown[], level: number): string[] {
  if (items.length === 0) return [EMPTY];
  if (!items.every(isRecord)) return [items.map((item) => `- ${paragraph(item)}`).join("\n")];
  const columns = [...new Set(items.flatMap(Object.keys))];
  if (columns.length === 0 || columns.length > MAX_COLUMNS) {
    return items.flatMap((item, at) => [heading(String(at + 1), level), ...recordBlocks(item, level + 1)]);
  }
  const cellsOf = (item: Row) => columns.map((column) => (Object.hasOwn(item, column) ? item[column] : ""));
  return [table(columns, items.map(cellsOf))];
}

function recordBlocks(record: Row, level: number): string[] {
  const entries = Object.entries(record);
  if (entries.length === 0) return [EMPTY];
  const fields = entries.filter(([, value]) => !isNested(value));
  const sections = entries
    .filter(([, value]) => isNested(value))
    .flatMap(([key, value]) => [heading(key, level), ...blocks(value, level + 1)]);
  return fields.length > 0 ? [table(["Field", "Value"], fields), ...sections] : sections;
}

function blocks(value: unknown, level: number): string[] {
  if (Array.isArray(value)) return listBlocks(value, level);
  return isRecord(value) ? recordBlocks(value, level) : [paragraph(value)];
}

export function execute({ data, title }: { data: unknown; title?: string }): { markdown: string } {
  const all = [...(title ? [heading(title, 1)] : []), ...blocks(data, 2)];
  return { markdown: `${all.join("\n\n")}\n` };
}
