import { SkillcellError } from "../../contract/errors.js";
import type { Command } from "../command.js";
import { table } from "../terminal.js";
import { readUnsaved } from "../unsaved.js";

export const suggest: Command<object> = {
  name: "suggest",
  args: "<file> <line:column>",
  summary:
    "For editors: list what could be typed at a place in a manifest, whose text is on standard input. Both count from 1.",
  flags: [],
  async run(invocation) {
    const [file = "", place = ""] = invocation.args;
    const [, line, column] = /^([1-9]\d*):([1-9]\d*)$/.exec(place) ?? [];
    if (!line) throw new SkillcellError("usage", `\`${place}\` is not a place.`, { hint: "Write it like `12:5`." });
    const { path, bytes } = await readUnsaved(invocation, file);
    const { suggestAt } = await import("../../authoring/suggest/suggest.js");
    const text = new TextDecoder().decode(bytes);
    const found = await suggestAt(invocation.setup.catalog, path, text, Number(line), Number(column));
    return { data: found, text: table(found.suggestions.map(({ label, description = "" }) => [label, description])) };
  },
};
