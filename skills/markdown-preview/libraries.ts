export { default as markdownIt, type MarkdownIt, type Token } from "markdown-it";
export { default as footnotePlugin } from "markdown-it-footnote";
