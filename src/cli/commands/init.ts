import { join, relative, resolve } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { isPathReference } from "../../contract/reference.js";
import { shellWord } from "../../contract/shell-word.js";
import { isInside, realPath } from "../../disk/paths.js";
import type { Command } from "../command.js";

interface Flags {
  yes?: boolean;
  kind?: string;
}

export const init: Command<Flags> = {
  name: "init",
  args: "[name]",
  summary: "Make a working skill, in `skills/<name>` or in the folder that a path names.",
  flags: [
    { usage: "--kind <kind>", help: "`ts` (the default), `python`, `shell`, `wasm`, `prompt` or `workflow`." },
    { usage: "-y, --yes", help: "Ask nothing. Without a name, the skill is `my-skill`." },
  ],
  async run({ host, args, flags, canAsk, signal }) {
    const ask = async () => (await import("../questions.js")).askText("What is the skill's name?", signal);
    const name = args[0] ?? (flags.yes ? "my-skill" : canAsk ? await ask() : undefined);
    if (!name)
      throw new SkillcellError("usage", "`init` needs a name.", { hint: "For example: `skillcell init my-skill`." });
    const isPath = isPathReference(name) || name.includes("/");
    const path = isPath ? resolve(name) : join(host.workspace, "skills", name);
    const files = (await import("../../authoring/scaffold.js")).scaffold(path, flags.kind ?? "ts");
    const inWorkspace = isInside(host.workspace, realPath(path));
    const editor = files.includes("execute.ts")
      ? (await import("../../authoring/editor-files.js")).writeEditorFiles(inWorkspace ? host.workspace : path)
      : undefined;
    const debugging = editor?.length
      ? `\nMade ${editor.map((file) => relative(process.cwd(), file)).join(", ")}, for debugging`
      : "";
    const shown = relative(process.cwd(), path) || ".";
    const reference = !isPath ? name : isPathReference(shown) ? shown : `./${shown}`;
    const build = files.includes("package.json")
      ? `\nBuild it: cd ${shellWord(shown)} && npm install && npm run build`
      : "";
    const text = `Made ${shown}: ${files.join(", ")}${debugging}${build}\nTry it: skillcell run ${shellWord(reference)}`;
    return { data: { name: path.split(/[\\/]/).at(-1), path, files, editor }, text };
  },
};
