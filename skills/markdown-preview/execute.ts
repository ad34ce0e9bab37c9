import { footnotes } from "./footnotes.js";
import { markdownIt } from "./libraries.js";

const SCHEME = /^[a-z][a-z\d+.-]*:/i;
const SAFE_URL = /^(?:https?:|mailto:|tel:|data:image\/(?:png|gif|jpeg|webp);)/i;
const LINE_BREAK = /^<br ?\/?>/i;

const renderer = markdownIt({ html: false }).use(footnotes);

// The parser has already decoded entities and percent-encoded control characters, so no scheme can hide.
renderer.validateLink = (url) => !SCHEME.test(url) || SAFE_URL.test(url);

// `<br>` is the only way to break a line in a table cell. It is read as Markdown's own break, and no HTML passes.
renderer.inline.ruler.push("line_break", (state, silent) => {
  const tag = LINE_BREAK.exec(state.src.slice(state.pos, Math.min(state.pos + 6, state.posMax)))?.[0];
  if (!tag) return false;
  if (!silent) state.push("hardbreak", "br", 0);
  state.pos += tag.length;
  return true;
});

export function execute({ markdown }: { markdown: string }): { html: string } {
  return { html: renderer.render(markdown.replace(/^\ufeff/, "")) };
}
