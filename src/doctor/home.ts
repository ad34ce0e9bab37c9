import { accessSync, constants, lstatSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { shellWord } from "../contract/shell-word.js";
import { reasonOf } from "../disk/files.js";
import { statOf } from "../disk/paths.js";
import type { Host } from "../runtime/index.js";
import { attempt, type Diagnosis } from "./finding.js";

const DEPTH = 2;

function homeProblem(message: string, hint: string): SkillcellError {
  return new SkillcellError("unavailable", message, { hint });
}

function checkOwned(home: string, path: string, depth: number): void {
  const stats = statOf(path, lstatSync);
  const user = process.getuid?.();
  if (!stats || user === undefined) return;
  if (stats.uid !== user) {
    const owner = stats.uid === 0 ? "root, as after a run under `sudo`" : `user ${stats.uid}`;
    throw homeProblem(`\`${path}\` is owned by ${owner}.`, `Run \`sudo chown -R ${user} ${shellWord(home)}\`.`);
  }
  if (!stats.isSymbolicLink() && stats.mode & 0o002)
    throw homeProblem(
      `Any user can change \`${path}\`, and so approve a skill.`,
      `Run \`chmod -R go-w ${shellWord(home)}\`.`,
    );
  if (stats.isDirectory() && depth < DEPTH)
    for (const name of readdirSync(path)) checkOwned(home, join(path, name), depth + 1);
}

function checkFolder(home: string): string {
  let nearest = home;
  while (!statOf(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  if (nearest === home) checkOwned(home, home, 0);
  try {
    accessSync(`${nearest}/`, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw homeProblem(
      `Cannot write \`${nearest}\`: ${reasonOf(error)}.`,
      "Make it a writable folder, or point `SKILLCELL_HOME` at one.",
    );
  }
  return home;
}

export async function checkHome(host: Host): Promise<Diagnosis[]> {
  const folder = await attempt("home", "folder", "fault", () => checkFolder(host.home));
  if (folder.state !== "ok") return [folder];
  const database = await attempt("home", "database", "fault", () => host.database.check());
  const message = host.database.emptiedWarning;
  return [folder, message && database.state === "ok" ? { ...database, state: "warning", message } : database];
}
