export { default as markdownIt } from "markdown-it";
export { JsonError, type Parsed, parseJson } from "../exact-json.js";
