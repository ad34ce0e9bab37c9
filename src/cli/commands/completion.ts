import { basename } from "node:path";
import { choiceOf } from "../../history/read-filter.js";
import type { Command } from "../command.js";
import { type CommandUsage, complete, SCRIPTS } from "../completion.js";

/** `allCommands` is passed in, because the list of commands includes this one. */
export const completionCommand = (allCommands: () => CommandUsage[]): Command<{ line?: string }> => ({
  name: "completion",
  args: "[shell]",
  summary: 'Print completion for bash, zsh or fish. Put `eval "$(skillcell completion)"` in the shell\'s start file.',
  flags: [{ usage: "--line <text>", help: "Print the words that could end this command line." }],
  toleratesBadConfig: true,
  async run({ host, args: [shell = basename(process.env.SHELL ?? "bash")], flags }) {
    if (flags.line !== undefined) {
      const words = await complete(host, allCommands(), flags.line);
      return { data: { words }, text: words.join("\n") };
    }
    const script = SCRIPTS[choiceOf("shell", shell, ["bash", "zsh", "fish"])];
    return { data: { script }, text: script };
  },
});
