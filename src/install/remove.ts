import { sidecarPath } from "../catalog/sidecar.js";
import { SkillcellError } from "../contract/errors.js";
import { listOf } from "../contract/nearest.js";
import { privateHomes } from "../disk/installation.js";
import { statOf } from "../disk/paths.js";
import { removeTree } from "../disk/transaction/entries.js";
import { Logins } from "../policy/logins.js";
import { checkNothingLost, commit, type InstallChange } from "./commit.js";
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
  const changes = names.map((name): InstallChange => ({ kind: "remove", name, keepsFolder }));
  await checkNothingLost(installer, changes);
  const removed = await commit(installer, { changes });
  deletePrivateHomes(installer, keepsFolder ? removed.filter((name) => !names.includes(name)) : removed);
  for (const name of names) {
    const path = sidecarPath(installer.host, installer.layout.scope, name);
    const advice = keepsFolder
      ? "To go on using it, move it into the skill's folder as `skill.yaml`."
      : "It applies again if you add a skill of that name.";
    if (path && statOf(path)) installer.dialogue.warn(`The contract \`${path}\` is kept. ${advice}`);
  }
  return removed;
}

/** Call this once the skills are gone, so that a failed removal loses nothing, and no later skill inherits their files or tokens. */
export function deletePrivateHomes(installer: Installer, names: string[]): void {
  for (const name of names) {
    if (new Logins(installer.host.home, installer.installPath(name)).delete())
      installer.dialogue.warn(`Deleting the login of \`${name}\`.`);
    const folder = privateHomes(installer.host.home, installer.installPath(name));
    if (!statOf(folder)) continue;
    installer.dialogue.warn(`Deleting the private home folders of \`${name}\`, in \`${folder}\`.`);
    removeTree(folder);
  }
}
