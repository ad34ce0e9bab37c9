export { filesUnder } from "../files-under.js";
