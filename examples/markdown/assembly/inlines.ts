import { escapeHtml, skip } from "./text";

const PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
const SPECIAL = "\\`*_![";
const SCHEMES = ["http", "https", "mailto"];

/** A run of `*` or `_` that may yet open emphasis. Its tags go into the piece after its own. */
class Opener {
  sign: string = "";
  left: i32 = 0;
  piece: i32 = 0;
}

function isSafe(url: string): bool {
  const colon = url.indexOf(":");
  const slash = url.indexOf("/");
  return colon < 0 || (slash >= 0 && slash < colon) || SCHEMES.includes(url.slice(0, colon).toLowerCase());
}

function isSpace(character: string): bool {
  return character.trim() === "";
}

function isWord(character: string): bool {
  return !isSpace(character) && !PUNCTUATION.includes(character);
}

class Inlines {
  text: string;
  at: i32 = 0;
  pieces: string[] = [];
  openers: Opener[] = [];

  constructor(text: string) {
    this.text = text;
  }

  add(html: string, end: i32): void {
    this.pieces.push(html);
    this.at = end;
  }

  literal(start: i32, end: i32): void {
    this.add(escapeHtml(this.text.slice(start, end)), end);
  }

  code(): void {
    const start = skip(this.text, this.at, "`");
    const ticks = this.text.slice(this.at, start);
    let end = this.text.indexOf(ticks, start);
    while (end >= 0 && skip(this.text, end, "`") > end + ticks.length)
      end = this.text.indexOf(ticks, skip(this.text, end, "`"));
    const code = end < 0 ? "" : this.text.slice(start, end).replaceAll("\n", " ");
    const isPadded = code.startsWith(" ") && code.endsWith(" ") && !isSpace(code);
    if (end < 0) this.literal(this.at, start);
    else this.add(`<code>${escapeHtml(isPadded ? code.slice(1, -1) : code)}</code>`, end + ticks.length);
  }

  link(isImage: bool): void {
    const start = this.at + (isImage ? 2 : 1);
    let middle = start;
    while (middle < this.text.length && !"[]".includes(this.text.charAt(middle))) middle++;
    const end = this.text.startsWith("](", middle) ? this.text.indexOf(")", middle) : -1;
    const url = end < 0 ? "" : this.text.slice(middle + 2, end).trim();
    const label = this.text.slice(start, middle);
    if (end < 0 || url.includes(" ") || !isSafe(url)) this.literal(this.at, start);
    else if (isImage) this.add(`<img src="${escapeHtml(url)}" alt="${escapeHtml(label)}">`, end + 1);
    else this.add(`<a href="${escapeHtml(url)}">${renderInlines(label)}</a>`, end + 1);
  }

  /** Closes what is open with up to `count` signs, and gives the number left over. */
  close(sign: string, count: i32): i32 {
    let left = count;
    for (let at = this.openers.length - 1; at >= 0 && left > 0; at--) {
      const opener = this.openers[at];
      while (opener.sign === sign && opener.left > 0 && left > 0) {
        const used = min(2, min(left, opener.left));
        const tag = used === 2 ? "strong" : "em";
        opener.left -= used;
        left -= used;
        this.pieces[opener.piece] = sign.repeat(opener.left);
        this.pieces[opener.piece + 1] = `<${tag}>${this.pieces[opener.piece + 1]}`;
        this.pieces.push(`</${tag}>`);
        this.openers.length = opener.left > 0 ? at + 1 : at;
      }
    }
    return left;
  }

  emphasis(sign: string): void {
    const end = skip(this.text, this.at, sign);
    const before = this.text.charAt(this.at - 1);
    const after = this.text.charAt(end);
    const opens = !isSpace(after) && (!isWord(before) || (sign === "*" && isWord(after)));
    const closes = !isSpace(before) && (!isWord(after) || (sign === "*" && isWord(before)));
    const left = closes ? this.close(sign, end - this.at) : end - this.at;
    if (opens && left > 0) this.openers.push({ sign, left, piece: this.pieces.length });
    this.add(sign.repeat(left), end);
    this.pieces.push("");
  }

  step(): void {
    const character = this.text.charAt(this.at);
    const next = this.text.charAt(this.at + 1);
    if (character === "\\" && next !== "" && PUNCTUATION.includes(next)) this.literal(this.at + 1, this.at + 2);
    else if (character === "`") this.code();
    else if (character === "*" || character === "_") this.emphasis(character);
    else if (character === "[" || (character === "!" && next === "[")) this.link(character === "!");
    else {
      let end = this.at + 1;
      while (end < this.text.length && !SPECIAL.includes(this.text.charAt(end))) end++;
      this.literal(this.at, end);
    }
  }
}

export function renderInlines(text: string): string {
  const inlines = new Inlines(text);
  while (inlines.at < text.length) inlines.step();
  return inlines.pieces.join("");
}
