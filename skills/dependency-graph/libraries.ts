export { parse as parseJsonc } from "jsonc-parser";
export { filesUnder } from "../files-under.js";
export { init, lexWithRequires } from "../module-lexer.js";
