/**
 * Splits a `SKILL.md` into front matter and body. A `---` in the body or within a line is left alone, and the YAML
 * keeps its line numbers.
 */
export function findFrontMatter(text: string): { yaml: string; body: string } | "unclosed" | undefined {
  const lines = text.split("\n");
  const open = lines.findIndex((line) => line.trim() !== "");
  if (lines[open]?.trim() !== "---") return undefined;
  const close = lines.findIndex((line, at) => at > open && /^---\s*$/.test(line));
  if (close < 0) return "unclosed";
  const yaml = lines.slice(0, close).map((line, at) => (at > open ? line : ""));
  return { yaml: yaml.join("\n"), body: lines.slice(close + 1).join("\n") };
}
