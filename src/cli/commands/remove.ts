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
    const removed = await withInstaller(invocation, async (installer) => {
      const { layout, state, dialogue } = installer;
      const names = await remove(installer, args, flags.keep === true);
      const servers = new Map(
        [...state.lock.skills].filter(([name, entry]) => names.includes(name) && entry.adoptedFrom),
      );
      if (servers.size === 0 || flags.keep) return names;
      const { originalOf, usesOf } = await import("../../authoring/servers/restore-config.js");
      for (const { skill, config, entry, record } of usesOf(layout, servers, dialogue.warn))
        dialogue.warn(
          `\`${entry.path.at(-1)}\` in \`${config.file}\` still starts \`${skill}\`. Delete that entry, or put back what it was: \`${originalOf(record)}\`.`,
        );
      return names;
    });
    const text = removed.map((name) => `Removed ${name}${flags.keep ? " from the lock file" : ""}`).join("\n");
    return { data: { ok: true, removed }, text };
  },
};
