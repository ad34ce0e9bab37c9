import { skip } from "./text";

export enum Kind {
  Blank,
  Heading,
  Fence,
  Rule,
  Quote,
  Item,
  Text,
}

export function indentOf(line: string): i32 {
  return skip(line, 0, " ");
}

/** Where a list item's marker ends, or 0 if the line has none. */
export function markerEnd(line: string): i32 {
  const start = indentOf(line);
  const last = skip(line, start, "0123456789");
  if (last >= line.length || last - start > 9) return 0;
  const signs = last > start ? ".)" : "-+*";
  return signs.includes(line.charAt(last)) && line.charAt(last + 1).trim() === "" ? last + 1 : 0;
}

/** The kind of block that a line would start. */
export function kindOf(line: string): Kind {
  const text = line.trim();
  if (text === "") return Kind.Blank;
  if (indentOf(line) > 3) return Kind.Text;
  const first = text.charAt(0);
  const run = skip(text, 0, first);
  if (first === "#" && run <= 6 && text.charAt(run).trim() === "") return Kind.Heading;
  if (run >= 3 && (first === "~" || (first === "`" && !text.includes("`", run)))) return Kind.Fence;
  if (first === ">") return Kind.Quote;
  const isRuled = "-*_".includes(first) && skip(text, 0, `${first} `) === text.length;
  if (isRuled && text.replaceAll(" ", "").length >= 3) return Kind.Rule;
  return markerEnd(line) > 0 ? Kind.Item : Kind.Text;
}
