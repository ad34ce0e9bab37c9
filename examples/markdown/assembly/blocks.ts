import { renderInlines } from "./inlines";
import { indentOf, Kind, kindOf, markerEnd } from "./lines";
import { escapeHtml, skip } from "./text";

/** Quotes and lists that nest deeper than this are left as text. */
const MAX_DEPTH = 32;

class Blocks {
  lines: string[];
  depth: i32;
  at: i32 = 0;

  constructor(lines: string[], depth: i32) {
    this.lines = lines;
    this.depth = depth;
  }

  isAt(kind: Kind): bool {
    return this.at < this.lines.length && kindOf(this.lines[this.at]) === kind;
  }

  next(): string {
    return this.lines[this.at++];
  }

  heading(): string {
    const text = this.next().trim();
    const level = skip(text, 0, "#");
    return `<h${level}>${renderInlines(text.slice(level).trim())}</h${level}>\n`;
  }

  fence(): string {
    const indent = indentOf(this.lines[this.at]);
    const opening = this.next().trim();
    const run = skip(opening, 0, opening.charAt(0));
    const info = opening.slice(run).trim();
    const code: string[] = [];
    while (this.at < this.lines.length) {
      const line = this.next();
      const text = line.trim();
      if (text.length >= run && skip(text, 0, opening.charAt(0)) === text.length) break;
      code.push(`${line.slice(min(indent, indentOf(line)))}\n`);
    }
    const language = info === "" ? "" : ` class="language-${escapeHtml(info.split(" ")[0])}"`;
    return `<pre><code${language}>${escapeHtml(code.join(""))}</code></pre>\n`;
  }

  quote(): string {
    const inner: string[] = [];
    while (this.isAt(Kind.Quote)) {
      const text = this.next().trimStart();
      inner.push(text.slice(text.startsWith("> ") ? 2 : 1));
    }
    return `<blockquote>\n${renderBlocks(inner, this.depth + 1, false)}</blockquote>\n`;
  }

  /** An item's lines, without its marker and its indent. */
  item(): string[] {
    const first = this.next();
    const indent = max(skip(first, markerEnd(first), " "), markerEnd(first) + 1);
    const inner = [first.slice(indent)];
    while (this.at < this.lines.length && (this.isAt(Kind.Blank) || indentOf(this.lines[this.at]) >= indent))
      inner.push(this.next().slice(indent));
    return inner;
  }

  /** The last character of the current item's marker. Another one starts another list. */
  sign(): string {
    const line = this.lines[this.at];
    return line.charAt(markerEnd(line) - 1);
  }

  list(): string {
    const sign = this.sign();
    const tag = ".)".includes(sign) ? "ol" : "ul";
    const start = tag === "ol" ? I32.parseInt(this.lines[this.at], 10) : 1;
    const items: string[][] = [];
    while (this.isAt(Kind.Item) && this.sign() === sign) items.push(this.item());
    const last = items[items.length - 1];
    while (last.length > 1 && kindOf(last[last.length - 1]) === Kind.Blank) last.pop();

    const isTight = !items.some((item) => item.slice(1).some((line) => kindOf(line) === Kind.Blank));
    const html = [start === 1 ? `<${tag}>\n` : `<ol start="${start}">\n`];
    for (let at = 0; at < items.length; at++) {
      const kind = kindOf(items[at][0]);
      const opening = isTight && (kind === Kind.Text || kind === Kind.Blank) ? "<li>" : "<li>\n";
      html.push(`${opening}${renderBlocks(items[at], this.depth + 1, isTight)}</li>\n`);
    }
    return `${html.join("")}</${tag}>\n`;
  }

  paragraph(isTight: bool): string {
    const lines = [this.next().trim()];
    while (this.isAt(Kind.Text)) lines.push(this.next().trim());
    const html = renderInlines(lines.join("\n"));
    if (!isTight) return `<p>${html}</p>\n`;
    return this.at < this.lines.length ? `${html}\n` : html;
  }

  block(isTight: bool): string {
    const kind = kindOf(this.lines[this.at]);
    if (kind === Kind.Heading) return this.heading();
    if (kind === Kind.Fence) return this.fence();
    if (kind === Kind.Quote && this.depth < MAX_DEPTH) return this.quote();
    if (kind === Kind.Item && this.depth < MAX_DEPTH) return this.list();
    if (kind !== Kind.Blank && kind !== Kind.Rule) return this.paragraph(isTight);
    this.at++;
    return kind === Kind.Rule ? "<hr>\n" : "";
  }
}

/** The items of a tight list have no `<p>` around their text. */
export function renderBlocks(lines: string[], depth: i32, isTight: bool): string {
  const blocks = new Blocks(lines, depth);
  const html: string[] = [];
  while (blocks.at < lines.length) html.push(blocks.block(isTight));
  return html.join("");
}
