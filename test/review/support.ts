import { reviewFiles } from "../../src/review/review.js";

export const filesOf = (files) =>
  new Map(Object.entries(files).map(([name, content]) => [name, { bytes: Buffer.from(content), isExecutable: false }]));

export const findingsIn = (files) => reviewFiles(filesOf(files)).map(({ finding }) => finding);

/** A `SKILL.md` whose body starts on line 5, plus the lines of `front`. */
export const skillMd = (body, front = "") => `---\nname: kit\ndescription: A kit.\n${front}---\n${body}\n`;

/** Spells a text in Unicode tag characters. */
export const tags = (text) => String.fromCodePoint(...Array.from(text, (letter) => 0xe0000 + letter.charCodeAt(0)));

export const HOOKS = "hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: echo done\n";
