import { SkillcellError } from "../../contract/errors.js";
import type { AskFlags } from "../ask/context.js";
import type { Command } from "../command.js";
import { RUN_USAGE } from "../run/flags.js";

const MAX_REQUEST = 10_000;
const AS_FOR_RUN = /--(?:yes|allow|deny|dry-run|model|record|verbose)\b/;

export const ask: Command<AskFlags> = {
  name: "ask",
  args: "[request...]",
  summary: "Pick the skill for a request in plain words, fill in its input, and run it.",
  flags: [
    { usage: "--explain", help: "Show the ranking, or with `--plan` the plan, and run nothing." },
    { usage: "--plan", help: "Have a model compose several skills into a workflow, which you see before it runs." },
    { usage: "--save [name]", help: "Keep the plan as a skill in `skills/`." },
    { usage: "--input <json>", help: "Fields that you give yourself: JSON, `@file.json`, or `-` for standard input." },
    ...RUN_USAGE.flags.filter(({ usage }) => AS_FOR_RUN.test(usage)),
  ],
  async run(invocation) {
    const { args, flags, setup } = invocation;
    // `--save` takes the word after it, which may be the request.
    const swallowed = args.length === 0 && typeof flags.save === "string" ? flags.save : undefined;
    if (swallowed) flags.save = true;
    const request = swallowed ?? args.join(" ").trim();
    if (request === "" || request.length > MAX_REQUEST) {
      throw new SkillcellError("usage", `\`ask\` needs a request, of at most ${MAX_REQUEST} characters.`, {
        hint: 'For example: `skillcell ask "count the TODOs in src"`. Give a long text with `--input`.',
      });
    }
    if (flags.save && !flags.plan) throw new SkillcellError("usage", "`--save` keeps a plan, so it needs `--plan`.");
    const { models = [], policy } = setup.config;
    const isDenied = policy.deny.some(({ kind }) => kind === "llm") || flags.deny?.includes("llm");
    const context = (await import("../ask/context.js")).askContextOf(
      invocation,
      request,
      models.length > 0 && !isDenied,
    );
    if (flags.plan) return (await import("../ask/plan.js")).plan(context);
    return (await import("../ask/answer.js"))[flags.explain ? "explain" : "answer"](context);
  },
};
