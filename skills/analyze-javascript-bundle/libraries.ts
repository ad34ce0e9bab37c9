export { init, lexWithRequires } from "../module-lexer.js";
