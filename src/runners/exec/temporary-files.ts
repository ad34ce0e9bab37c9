import { basename } from "node:path";
import { isFilePermission, type Permission } from "../../contract/permission.js";
import { shellWord } from "../../contract/shell-word.js";
import { isInside, realPath, temporaryFolders } from "../../disk/paths.js";
import { looksSecret } from "../../policy/sensitive-paths.js";
import { namedPaths } from "../../sandbox/jail/files/named-paths.js";
import { scriptText } from "./script-text.js";

const SCRIPT = /\.(?:py|sh|[cm]?[jt]s)$/;
const TEMPORARY_FILE = /(?<=["'\s>])\/tmp\/[\w./-]{1,200}\.\w{1,8}(?=["'\s])/g;
const ENTERED = /(?:^|[\s;&|('"])(?:cd|pushd)\s+(?:--\s+)?([^\s;&|)]+)/g;
const MAX_NOTES = 3;

interface Places {
  workspace: string;
  cwd: string;
  permissions: readonly Permission[];
}

/** The real paths of the scripts that a line names. */
export function namedScripts(words: string[], cwd: string): string[] {
  const named = words.filter((word) => SCRIPT.test(word));
  return namedPaths(named, cwd, "whole").flatMap(({ real }) => (SCRIPT.test(real) && !looksSecret(real) ? real : []));
}

/**
 * Instructions often have the agent write a script that saves a file such as `/tmp/page.png`. The jail's `/tmp` is private, so
 * that file is gone after the call. This gives a note for each such path in the project's scripts that the line names. It grants
 * none of those paths: a skill can write those scripts, and could then choose any file in the user's `/tmp`.
 */
export function privateTemporaryNotes(words: string[], skillPath: string, grant: Places): string[] {
  const granted = grant.permissions.filter(isFilePermission).flatMap(({ target }) => target ?? []);
  return namedScripts(words, grant.cwd)
    .filter((real) => isInside(grant.workspace, real) && !isInside(skillPath, real))
    .flatMap((real) =>
      [...new Set(scriptText(real).match(TEMPORARY_FILE))]
        .filter((path) => ![grant.workspace, ...granted].some((folder) => isInside(folder, realPath(path))))
        .map(
          (path) =>
            `\`${basename(real)}\` names \`${path}\`, but the jail has a \`/tmp\` of its own. To use the real file, add --allow ${shellWord(`fs-write:${path}`)}`,
        ),
    )
    .slice(0, MAX_NOTES);
}

/** After `cd /tmp`, a line names its files by relative paths, which open nothing. Returns a note for such a line. */
export function enteredTemporaryNote(line: string, grant: Places): string | undefined {
  const granted = grant.permissions.filter(isFilePermission).flatMap(({ target }) => target ?? []);
  const targets = Array.from(line.matchAll(ENTERED), ([, word = ""]) => word.replace(/["']/g, ""));
  const folder = namedPaths(targets, grant.cwd, "whole").find(
    ({ real }) =>
      temporaryFolders().includes(real) && ![grant.workspace, ...granted].some((each) => isInside(each, real)),
  )?.named;
  return (
    folder &&
    `The line enters \`${folder}\`, but the jail has one of its own, and what is written there goes with the call. To use a real file, write out its whole path, as in \`${folder}/out.txt\`.`
  );
}
