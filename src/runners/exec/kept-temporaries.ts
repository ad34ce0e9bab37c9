import { closeSync, openSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { shellWord } from "../../contract/shell-word.js";
import { MB } from "../../contract/units.js";
import { unlessSystemError } from "../../disk/file-errors.js";
import { isInside } from "../../disk/paths.js";
import { lstatOf } from "../../disk/transaction/entries.js";
import { SHORTEST } from "../../history/redactor.js";
import { targetsOf } from "../../policy/grant.js";
import { isSecretContent, isSuspect } from "../../policy/secret-files.js";
import { looksSecret } from "../../policy/sensitive-paths.js";
import type { Execution } from "../runner.js";

/*
 * A jail's `/tmp` goes with the jail. But a script may save its result there, under a name that it prints or that stands in its
 * code. Such a file is copied out. It does not go to the real `/tmp`, where a skill could plant files that other programs load.
 */

const PATH = /(?<![\w./-])\/tmp(?:\/[\w@+=-][\w.@+=-]{0,254}(?<!\.)){1,16}/g;
const MAX_FILES = 20;
const MAX_SEARCHED_BYTES = 64 * MB;
const [SET_ID, OWNER_READ] = [0o6000, 0o400];

export class KeptTemporaries {
  #descriptor: number | undefined;

  /** Opens the `/tmp` of a process in the jail, which keeps its content readable after the jail has gone. */
  open(pid: number | undefined): void {
    this.#descriptor = unlessSystemError(() => openSync(`/proc/${pid}/root/tmp`, "r"));
  }

  /** Call this once the jail is gone. Copies the files that `texts` name, and returns a note about them. */
  async keep(texts: string[], { grant, env, changes }: Execution): Promise<string | undefined> {
    const isGranted = (path: string) => targetsOf(grant, "fs-write").some((target) => isInside(target, path));
    const named = new Set(texts.flatMap((text) => text.match(PATH) ?? []));
    const paths = [...named].filter((path) => !isGranted(path) && this.#isOwnFile(path)).slice(0, MAX_FILES);
    if (paths.length === 0) return undefined;
    // A secret must not outlast the call.
    const values = targetsOf(grant, "env").flatMap((name) => env[name] ?? []);
    const kept = changes().context.knowsSecrets() ? [] : paths.filter((path) => !this.#mayBeSecret(path, values));
    const dropped = paths.filter((path) => !kept.includes(path));
    const folder =
      kept.length > 0 && (await changes().keepAside(new Map(kept.map((path) => [path, this.#inJail(path)]))));
    const more = ({ length }: string[]) => (length > 1 ? `, with ${length - 1} more` : "");
    return [
      "The jail has a `/tmp` of its own.",
      ...(folder ? [`So \`${kept[0]}\` is at \`${folder + kept[0]}\`${more(kept)}.`] : []),
      ...(dropped.length > 0 ? [`\`${dropped[0]}\` may hold secrets, and was discarded${more(dropped)}.`] : []),
      `To write the real file, add --allow ${shellWord(`fs-write:${dropped[0] ?? kept[0]}`)}`,
    ].join(" ");
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }

  #inJail(path: string): string {
    return `/proc/self/fd/${this.#descriptor}${path.slice("/tmp".length)}`;
  }

  /** `values` are those of the granted variables. */
  #mayBeSecret(path: string, values: string[]): boolean {
    const sought = values.filter(({ length }) => length >= SHORTEST);
    if (looksSecret(path)) return true;
    if (sought.length === 0 && !isSuspect(path)) return false;
    const at = this.#inJail(path);
    const bytes =
      (lstatOf(at)?.size ?? 0) <= MAX_SEARCHED_BYTES ? unlessSystemError(() => readFileSync(at)) : undefined;
    return !bytes || isSecretContent(path, bytes) || sought.some((value) => bytes.includes(value));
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
