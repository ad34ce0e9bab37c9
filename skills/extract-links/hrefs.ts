import { Tokenizer } from "./libraries.js";

export interface Href {
  tag: string;
  href: string;
}

/** The `href` of each tag that has one. Links need no tree, and keeping one is slow where many tags stay open. */
export function hrefsIn(html: string): Href[] {
  const found: Href[] = [];
  const ignore = () => undefined;
  let tag = "";
  let attribute = "";
  let value = "";
  let href: string | undefined;

  function endTag(): void {
    if (href !== undefined) found.push({ tag, href });
  }

  const tokenizer = new Tokenizer(
    { decodeEntities: true },
    {
      onopentagname(start, end) {
        tag = html.slice(start, end).toLowerCase();
        href = undefined;
      },
      onattribname(start, end) {
        attribute = html.slice(start, end).toLowerCase();
        value = "";
      },
      onattribdata(start, end) {
        value += html.slice(start, end);
      },
      onattribentity(codePoint) {
        value += String.fromCodePoint(codePoint);
      },
      onattribend() {
        if (attribute === "href") href ??= value;
      },
      onopentagend: endTag,
      onselfclosingtag: endTag,
      oncdata: ignore,
      onclosetag: ignore,
      oncomment: ignore,
      ondeclaration: ignore,
      onend: ignore,
      onprocessinginstruction: ignore,
      ontext: ignore,
      ontextentity: ignore,
    },
  );
  tokenizer.write(html);
  tokenizer.end();
  return found;
}
