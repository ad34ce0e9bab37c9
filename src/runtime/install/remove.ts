import { SkillcellError } from "../../contract/errors.js";
import { listOf } from "../../contract/nearest.js";
import { type Change, checkNothingLost, commit } from "./commit.js";
import type { Installer } from "./installer.js";

/** With `keepsFolder`, Skillcell only forgets the skills, and their folders become the user's own. */
export async function remove(installer: Installer, typed: string[], keepsFolder: boolean): Promise<string[]> {
  const names = [...new Set(await Promise.all(typed.map((name) => installer.installedName(name))))];
  for (const name of keepsFolder || installer.options.force ? [] : names) {
    const users = installer.state.usersOf(name).filter((user) => !names.includes(user));
    if (users.length > 0)
      throw new SkillcellError("conflict", `\`${name}\` is used by ${listOf(users)}.`, {
        hint: "Remove those too, or add `--force`.",
      });
  }
  const changes = names.map((name): Change => ({ kind: "remove", name, keepsFolder }));
  await checkNothingLost(installer, changes);
  return commit(installer, { changes });
}
