import { closeSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { shellWord } from "../../contract/shell-word.js";
import { unlessSystemError } from "../../disk/file-errors.js";
import { isInside } from "../../disk/paths.js";
import { lstatOf } from "../../disk/transaction/entries.js";
import { targetsOf } from "../../policy/grant.js";
import type { Execution } from "../runner.js";

/*
 * A jail's `/tmp` goes with the jail. But a script may save its result there, under a name that it prints or that stands in its
 * code. Such a file is copied out. It does not go to the real `/tmp`, where a skill could plant files that other programs load.
 */

const PATH = /(?<![\w./-])\/tmp(?:\/[\w@+=-][\w.@+=-]{0,254}(?<!\.)){1,16}/g;
const MAX_FILES = 20;
const [SET_ID, OWNER_READ] = [0o6000, 0o400];

export class KeptTemporaries {
  #descriptor: number | undefined;

  /** Opens the `/tmp` of a process in the jail, which keeps its content readable after the jail has gone. */
  open(pid: number | undefined): void {
    this.#descriptor = unlessSystemError(() => openSync(`/proc/${pid}/root/tmp`, "r"));
  }

  /** Call this once the jail is gone. Copies the files that `texts` name, and returns a note about them. */
  async keep(texts: string[], { grant, changes }: Execution): Promise<string | undefined> {
    const isGranted = (path: string) => targetsOf(grant, "fs-write").some((target) => isInside(target, path));
    const named = new Set(texts.flatMap((text) => text.match(PATH) ?? []));
    const paths = [...named].filter((path) => !isGranted(path) && this.#isOwnFile(path)).slice(0, MAX_FILES);
    const [first] = paths;
    // A scratch file may then hold a secret, and must not outlast the call.
    if (first === undefined || changes().context.knowsSecrets()) return undefined;
    const folder = await changes().keepAside(new Map(paths.map((path) => [path, this.#inJail(path)])));
    const more = paths.length > 1 ? `, with ${paths.length - 1} more` : "";
    return `The jail has a \`/tmp\` of its own. So \`${first}\` is at \`${folder + first}\`${more}. To write the real file, add --allow ${shellWord(`fs-write:${first}`)}`;
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }

  #inJail(path: string): string {
    return `/proc/self/fd/${this.#descriptor}${path.slice("/tmp".length)}`;
  }

  /** A link would lead to the user's own files, and so would a mount. */
  #isOwnFile(path: string): boolean {
    for (let above = dirname(path); above !== "/tmp"; above = dirname(above))
      if (!lstatOf(this.#inJail(above))?.isDirectory()) return false;
    const [stats, real] = [lstatOf(this.#inJail(path)), lstatOf(path)];
    if (!stats?.isFile() || (stats.dev === real?.dev && stats.ino === real.ino)) return false;
    return stats.size > 0 && (stats.mode & (SET_ID | OWNER_READ)) === OWNER_READ;
  }
}
