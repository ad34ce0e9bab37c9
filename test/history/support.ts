import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";

/** Runs SQL on a world's database, as another program would. */
export function sql(world, text) {
  const database = new Database(join(world.home, "skillcell.db"));
  try {
    database.exec("PRAGMA busy_timeout = 10000");
    return /^SELECT/.test(text) ? database.prepare(text).all() : database.exec(text);
  } finally {
    database.close();
  }
}

export const show = (world, id = "last") => world.json(["runs", "show", id]);

export async function runs(world, ...flags) {
  return (await world.json(["runs", "list", ...flags])).runs;
}

/** The files of the home folder that hold a text, as it is or in base64. */
export function filesHolding(world, text) {
  const spellings = [text, ...["", "a", "aa"].map((shift) => btoa(shift + text).slice(4, -4))];
  const files = readdirSync(world.home, { recursive: true, withFileTypes: true }).filter((item) => item.isFile());
  const paths = files.map((item) => join(item.parentPath, item.name));
  return paths.filter((path) => spellings.some((each) => readFileSync(path).includes(each)));
}
