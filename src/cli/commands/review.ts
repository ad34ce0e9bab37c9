import type { Command } from "../command.js";
import type { ReviewFlags } from "../install/review.js";

export const review: Command<ReviewFlags> = {
  name: "review",
  args: "[skills...]",
  summary:
    "Show what a person should see before trusting skills, from a source, a folder or a name. By default: the workspace's.",
  flags: [
    {
      usage: "-s, --skill <name>",
      help: "Review only this skill of a source, or several with commas between.",
      repeats: true,
    },
    {
      usage: "--plugin <name>",
      help: "Review only the skills of this plugin of a marketplace. `*` is all.",
      repeats: true,
    },
    { usage: "--format <format>", help: "`text` (the default), `json` or `sarif`." },
    {
      usage: "--fail-on <severity>",
      help: "Fail on a finding this severe: `blocking`, `warning`, `note` or `none`. By default, on what would stop `add`.",
    },
    { usage: "--registry <url>", help: "The npm registry, in place of the one in your npm settings." },
  ],
  run: async (invocation) => (await import("../install/review.js")).reviewReport(invocation),
};
