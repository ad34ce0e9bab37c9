export { type Parsed, parseJson } from "../exact-json.js";
