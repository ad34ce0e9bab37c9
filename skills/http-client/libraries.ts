export { JsonError, type Parsed, parseJson } from "../exact-json.js";
