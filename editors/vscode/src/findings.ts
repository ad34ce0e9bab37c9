export type Severity = "Error" | "Warning" | "Information";

/** A part of an output that points at a line. Without a file, it is a line of what the skill was run on. */
export interface Finding {
  file?: string;
  line: number;
  message: string;
  severity: Severity;
}

const MOST = 1000;
const FILE_KEYS = ["file", "file_path", "filePath", "filename", "path"];
const LINE_KEYS = ["line", "line_number", "lineNumber"];
const PLACE_KEYS = new Set([...FILE_KEYS, ...LINE_KEYS]);

function severityOf(name: string, otherwise: Severity): Severity {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ");
  if (/\b(?:error|fail|fatal|critical|high\b)/i.test(words)) return "Error";
  if (/\b(?:warn|risk|medium)/i.test(words)) return "Warning";
  return /\b(?:info|note|hint|low\b)/i.test(words) ? "Information" : otherwise;
}

function findingOf(item: Record<string, unknown>, holder: string): Finding | undefined {
  const file = FILE_KEYS.map((key) => item[key]).find((value) => typeof value === "string");
  const line = LINE_KEYS.map((key) => item[key]).find((value) => Number.isSafeInteger(value));
  const said = typeof item.message === "string" && item.message !== "" ? item.message : undefined;
  if (typeof line !== "number" || line < 1 || (file === undefined && !said)) return undefined;
  const facts = Object.entries(item).filter(([key, value]) => !PLACE_KEYS.has(key) && typeof value !== "object");
  const message = said ?? (facts.map(([key, value]) => `${key}: ${value}`).join(", ") || holder || "Found here");
  const severity = severityOf(String(item.severity ?? item.level ?? holder), said ? "Warning" : "Information");
  return { file, line, message: message.slice(0, 1000), severity };
}

/** Collects up to 1,000 findings at any depth. `holder` is the key that contains the value, such as `errors`. */
export function findingsIn(value: unknown, holder = "", found: Finding[] = []): Finding[] {
  if (typeof value !== "object" || value === null || found.length >= MOST) return found;
  const finding = findingOf(value as Record<string, unknown>, holder);
  if (finding) found.push(finding);
  for (const [key, inner] of Object.entries(value)) findingsIn(inner, Array.isArray(value) ? holder : key, found);
  return found;
}
