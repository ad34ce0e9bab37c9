import { footnotePlugin, type MarkdownIt, type Token } from "./libraries.js";

const ENDLESS_LABEL = /\[\^[^\] \n]{200}/y;

class GrowingTokens extends Array<Token> {
  override concat(more: Token[]): this {
    for (const token of more) this.push(token);
    return this;
  }
}

/**
 * GitHub's footnotes, in linear time. Left alone, the plugin copies the whole document once for each footnote, and
 * searches to the end of a word for each `[^` in it.
 */
export function footnotes(renderer: MarkdownIt): void {
  renderer.use(footnotePlugin).disable("footnote_inline");
  renderer.core.ruler.before("footnote_tail", "growing_tokens", (state) => {
    state.tokens = new GrowingTokens().concat(state.tokens);
  });
  renderer.inline.ruler.before("footnote_ref", "endless_label", (state, silent) => {
    ENDLESS_LABEL.lastIndex = state.pos;
    if (!ENDLESS_LABEL.test(state.src)) return false;
    if (!silent) state.pending += "[";
    state.pos++;
    return true;
  });
}
