import MarkdownIt from "markdown-it";
import { createElement, type ReactNode, useMemo } from "react";
import { Code } from "../parts/code.js";

const parser = new MarkdownIt({ html: false });
type Token = ReturnType<typeof parser.parse>[number];

function leaf(token: Token, key: number): ReactNode {
  const { type, content, children } = token;
  if (type === "inline") return elementsOf(children ?? []);
  if (type === "fence" || type === "code_block") return <Code key={key} label="example" text={content.trimEnd()} />;
  if (type === "code_inline") return <code key={key}>{content}</code>;
  if (type === "image") return `[image: ${content}]`;
  if (type === "hardbreak" || type === "hr") return createElement(token.tag, { key });
  return type === "softbreak" ? " " : content;
}

function branch(token: Token, key: number, children: ReactNode[]): ReactNode {
  if (token.hidden) return children;
  if (token.tag === "a") {
    const href = String(token.attrGet("href"));
    return /^https?:\/\//i.test(href) ? (
      <a key={key} href={href} title={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ) : (
      children
    );
  }
  const tag = /^h\d$/.test(token.tag) ? (token.tag <= "h2" ? "h3" : "h4") : token.tag;
  return createElement(tag, { key, start: token.attrGet("start") ?? undefined }, children);
}

function elementsOf(tokens: Token[]): ReactNode[] {
  const top: ReactNode[] = [];
  const open: { token: Token; children: ReactNode[] }[] = [];
  for (const [key, token] of tokens.entries()) {
    const closed = token.nesting === -1 ? open.pop() : undefined;
    if (token.nesting === 1) open.push({ token, children: [] });
    else (open.at(-1)?.children ?? top).push(closed ? branch(closed.token, key, closed.children) : leaf(token, key));
  }
  return top;
}

/** Elements are made from the parser's tokens, and never from HTML. No image is loaded. */
export function Markdown({ text }: { text: string }): ReactNode {
  const elements = useMemo(() => elementsOf(parser.parse(text, {})), [text]);
  return <div className="prose">{elements}</div>;
}
