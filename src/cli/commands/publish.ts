import type { Command } from "../command.js";
import { KEY, PACKAGE } from "../install/flags.js";
import type { PublishFlags } from "../install/publishing.js";

export const publish: Command<PublishFlags> = {
  name: "publish",
  args: "[folder]",
  summary: "Validate, test, sign and upload a skill to an npm registry.",
  flags: [
    KEY,
    { usage: "--registry <url>", help: "The npm registry, in place of the one in your npm settings." },
    PACKAGE,
    { usage: "--tag <tag>", help: "The registry's tag. By default `latest`, or `next` for a prerelease." },
    { usage: "--access <level>", help: "`public` or `restricted`, for a scoped package." },
    { usage: "--otp <code>", help: "A one-time password, where the registry wants one." },
    { usage: "--dry-run", help: "Do all but the upload." },
    { usage: "-y, --yes", help: "Approve installing the skill's dependencies for its tests." },
  ],
  run: async (invocation) => (await import("../install/publishing.js")).publishSkill(invocation),
};
