// Give the length of a file.
import { readFileSync } from "node:fs";

const [flag, path] = process.argv.slice(2);
const text = readFileSync(path, "utf8");
console.log(JSON.stringify({ length: flag === "--lines" ? text.split("\n").length - 1 : text.length }));
