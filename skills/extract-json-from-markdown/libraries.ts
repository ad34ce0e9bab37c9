export { printParseErrorCode, visit } from "jsonc-parser";
export { default as markdownIt } from "markdown-it";
