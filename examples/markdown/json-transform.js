// In its faster modes, json-as 1.6 splits some characters of two code units, such as emoji, when it writes a string.
process.env.JSON_MODE = "naive";

export { default } from "json-as";
