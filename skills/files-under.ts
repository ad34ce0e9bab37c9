import type { Context } from "skillcell";

/** These only keep an ignored folder in git. */
const PLACEHOLDER = /(?:^|\/)\.(?:gitkeep|keep|gitignore)$/;

/** The matching files that git does not ignore. Whoever names a folder that is ignored as a whole, such as `build`, means all of it. */
export async function filesUnder(folder: string, pattern: string, { fs }: Context): Promise<string[]> {
  const hasFiles = (names: string[]) => names.some((name) => !PLACEHOLDER.test(name));
  const found = await fs.glob(pattern, { cwd: folder, gitignore: true });
  if (hasFiles(found) || hasFiles(await fs.glob("**", { cwd: folder, gitignore: true }))) return found;
  return fs.glob(pattern, { cwd: folder });
}
