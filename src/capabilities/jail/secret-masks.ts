import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { SkillcellError, systemCode } from "../../contract/errors.js";
import { builtFile } from "../../disk/installation.js";
import type { Stamps } from "../../disk/stamps.js";
import { looksSecret } from "../../policy/sensitive-paths.js";
import type { Mount } from "../../sandbox/jail/backend.js";

const MAX_ITEMS = 200_000;
const MAX_MASKS = 400;
/** A name that could be a secret's. Few pass this, and only those get the full test. */
const SUSPECT = /^\.|config|\.pem|\.key|id_|[^ -~]/i;

function cannotMask(root: string, reason: string): SkillcellError {
  return new SkillcellError(
    "approval_required",
    `A jail cannot hide the secrets under \`${root}\` from this skill: ${reason}.`,
    {
      hint: "Approve the skill with `skillcell approve`, or add `--yes` for one run. It can then read them.",
    },
  );
}

/** Covers what looks like a secret under a folder, and each socket, since one leads to a program outside. */
export function maskSecrets(root: string, base: string, isClosed: (path: string) => boolean, stamps: Stamps): Mount[] {
  const masks: Mount[] = [];
  const folders = [root];
  let items = 0;
  for (const folder of folders) {
    try {
      if (!stamps.add(folder)?.isDirectory()) continue;
      for (const item of readdirSync(folder, { withFileTypes: true })) {
        if (++items > MAX_ITEMS) throw cannotMask(root, `it holds more than ${MAX_ITEMS} files`);
        const isSuspect = item.isSocket() || item.isFIFO() || SUSPECT.test(item.name);
        if (item.isSymbolicLink() || !(isSuspect || item.isDirectory())) continue;
        const path = join(folder, item.name);
        const isSecret = isSuspect && (item.isSocket() || item.isFIFO() || looksSecret(relative(base, path)));
        // git works with empty settings, and gives up on unreadable ones.
        if (isSecret && item.name === "config" && item.isFile())
          masks.push({ path, access: "read", source: builtFile("jail/empty") });
        else if (isSecret) masks.push({ path, access: "hidden", isFolder: item.isDirectory() });
        else if (item.isDirectory() && !isClosed(path)) folders.push(path);
      }
    } catch (error) {
      if (systemCode(error) === undefined) throw error;
      if (systemCode(error) !== "ENOENT") masks.push({ path: folder, access: "hidden", isFolder: true });
    }
    if (masks.length > MAX_MASKS) throw cannotMask(root, `it holds more than ${MAX_MASKS} of them`);
  }
  return masks;
}
