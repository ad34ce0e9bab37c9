export { printParseErrorCode, visit } from "jsonc-parser";
