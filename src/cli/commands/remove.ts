import type { Command } from "../command.js";
import { ASKS_NOTHING, FORCE, type InstallFlags, SCOPE_FLAGS } from "../install/flags.js";

export const remove: Command<InstallFlags & { keep?: boolean }> = {
  name: "remove",
  args: "<skills...>",
  summary:
    "Remove installed skills, with their links, their approvals, their private home folders, and the skills that only they used.",
  flags: [
    { usage: "--keep", help: "Only take it out of the lock file. Its folder stays, as a skill of your own." },
    ...SCOPE_FLAGS,
    FORCE,
    ASKS_NOTHING,
  ],
  async run(invocation) {
    const { args, flags } = invocation;
    const { withInstaller } = await import("../install/session.js");
    const { remove } = await import("../../install/remove.js");
    const removed = await withInstaller(invocation, (installer) => remove(installer, args, flags.keep === true));
    const text = removed.map((name) => `Removed ${name}${flags.keep ? " from the lock file" : ""}`).join("\n");
    return { data: { ok: true, removed }, text };
  },
};
