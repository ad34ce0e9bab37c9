import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { MB } from "../../contract/units.js";
import { scratchFolder } from "../store/scratch.js";
import { withoutCredentials } from "./address.js";
import { GitFailure, git } from "./git-command.js";
import type { FetchContext, Source, SourceRequest, Tree, TreeItem } from "./source.js";
import { submoduleItem, submoduleUrls } from "./submodules.js";
import { checkedPath, isNeverInstalled } from "./tree.js";

/** A repository smaller than this is read whole, which is cheaper than starting git a second time. */
const READ_AT_ONCE = 4 * MB;
const COMMIT = /^[0-9a-f]{7,64}$/;
const MISSING =
  /couldn't find remote ref|not our ref|Needed a single revision|not a tree object|not a valid object name|does not appear to be a git repo|not found/i;

type Git = (args: string[], input?: string) => Promise<Buffer>;

function fetchError({ location }: Source, { message }: GitFailure): SkillcellError {
  // Git passes on a remote's bytes as they came, with the NUL that ends a message.
  const reason = message
    .replace(/(?!\t)\p{Cc}+/gu, "\n")
    .replace(/\w+:\/\/[^\s']+/g, withoutCredentials)
    .replace(/^(?:fatal|error): /gm, "");
  const lines = reason
    .trim()
    .split(/\s*\n\s*/)
    .slice(0, 3);
  const isMissing = MISSING.test(reason);
  return new SkillcellError(
    isMissing ? "not_found" : "unavailable",
    `Cannot fetch \`${location}\`: ${lines.join("; ")}`,
    {
      hint: /error: 429|rate limit/i.test(reason)
        ? "The host limits how often you may fetch. Try again later. On GitHub, `GITHUB_TOKEN` raises the limit."
        : "Check the address and the ref. A private repository needs your git credentials, or `GITHUB_TOKEN`.",
      retryable: !isMissing,
    },
  );
}

/** The commits of the branches and tags, by their short names. */
async function tipsOf(run: Git, url: string): Promise<[commit: string, name: string][]> {
  const listed = String(await run(["ls-remote", "--heads", "--tags", "--", url]));
  return Array.from(listed.matchAll(/^(\w+)\trefs\/\w+\/(.+?)(?:\^\{\})?$/gm), ([, commit = "", name = ""]) => [
    commit,
    name,
  ]);
}

async function splitRef(run: Git, url: string, refAndPath: string): Promise<Pick<Source, "ref" | "path">> {
  const names = (await tipsOf(run, url))
    .map(([, name]) => name)
    .filter((name) => `${refAndPath}/`.startsWith(`${name}/`));
  const ref = names.sort((a, b) => b.length - a.length)[0] ?? refAndPath.replace(/\/.*/, "");
  return { ref, path: refAndPath.slice(ref.length + 1) || undefined };
}

/**
 * Fetches one revision, and returns a name for it. Falls back to a full fetch if the server refuses a shallow or
 * by-hash one.
 */
async function fetchRevision(run: Git, url: string, wanted: string): Promise<string> {
  const fetch = (flags: string[], ...refs: string[]) =>
    run(["fetch", "--quiet", "--no-tags", ...flags, "--", url, ...refs]);
  try {
    await fetch(["--depth=1"], wanted);
  } catch (error) {
    if (!(error instanceof GitFailure)) throw error;
    if (COMMIT.test(wanted) && /remote ref|our ref|unadvertised|shallow/.test(error.message)) {
      await fetch([], "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*");
      return wanted;
    }
    if (!/does not support shallow/.test(error.message)) throw error;
    await fetch([], wanted);
  }
  return "FETCH_HEAD";
}

async function readBlobs(run: Git, ids: string[]): Promise<Buffer[]> {
  if (ids.length === 0) return [];
  const all = await run(["cat-file", "--batch=%(objectsize)"], `${ids.join("\n")}\n`);
  let at = 0;
  return ids.map((id) => {
    const start = all.indexOf("\n", at) + 1;
    const size = Number(all.toString("latin1", at, start));
    if (!Number.isInteger(size)) throw new SkillcellError("unavailable", `The repository lacks its object ${id}.`);
    at = start + size + 1;
    return all.subarray(start, start + size);
  });
}

/** A `.gitmodules` that is missing or broken gives no URLs, and each submodule is then named as having none. */
async function readSubmodules(run: Git, revision: string): Promise<Map<string, string>> {
  try {
    const args = ["config", "--no-includes", `--blob=${revision}:.gitmodules`, "--null", "--list"];
    return submoduleUrls(String(await run(args)));
  } catch (error) {
    if (error instanceof GitFailure) return new Map();
    throw error;
  }
}

async function readTree(run: Git, revision: string, url: string): Promise<Pick<Tree, "items" | "read">> {
  const [items, ids, links] = [new Map<string, TreeItem>(), new Map<string, string>(), [] as string[]];
  let urls: Map<string, string> | undefined;
  for (const line of String(await run(["ls-tree", "-r", "-z", "-l", revision])).split("\0")) {
    const [, mode, id = "", size, written] = /^(\d+) \w+ (\w+) +(\S+)\t(.+)$/s.exec(line) ?? [];
    if (written === undefined || isNeverInstalled(written)) continue;
    const path = written.includes("\\") ? written : checkedPath(written);
    if (mode === "160000" && !path.includes("\\")) {
      urls ??= await readSubmodules(run, revision);
      items.set(path, submoduleItem(urls.get(path), id, url));
      continue;
    }
    const problem = path.includes("\\") ? "its name has a `\\`" : undefined;
    items.set(path, { size: Number(size) || 0, isExecutable: mode === "100755", problem });
    ids.set(path, id);
    if (mode === "120000" && !problem) links.push(path);
  }
  const readEach = (paths: string[]) =>
    readBlobs(
      run,
      paths.map((path) => ids.get(path) as string),
    );
  const blobs = [...items].flatMap(([path, { problem }]) => (problem ? [] : path));
  const isSmall = [...items.values()].reduce((sum, { size }) => sum + size, 0) < READ_AT_ONCE && blobs.length < 2000;
  const held = isSmall ? new Map((await readEach(blobs)).map((bytes, at) => [blobs[at], bytes])) : undefined;
  const read = async (paths: string[]) => (held ? paths.map((path) => held.get(path) as Buffer) : readEach(paths));
  for (const [at, target] of (await read(links)).entries())
    items.set(links[at] as string, { size: 0, link: String(target) });
  return { items, read };
}

async function committedAt(run: Git, commit: string): Promise<number> {
  const [header = ""] = String(await run(["cat-file", "commit", commit])).split("\n\n", 1);
  return Number(/^committer .* (\d+) [+-]\d+$/m.exec(header)?.[1]) * 1000;
}

/** Fetches the whole history of the branches and tags, and refuses a commit that is not in it. */
async function checkOwnCommit(run: Git, url: string, { location }: Source, commit: string): Promise<void> {
  const isShallow = String(await run(["rev-parse", "--is-shallow-repository"])).startsWith("true");
  const refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
  await run(["fetch", "--quiet", "--no-tags", ...(isShallow ? ["--unshallow"] : []), "--", url, ...refs]);
  if ((await run(["for-each-ref", "--count=1", "--contains", commit])).length > 0) return;
  throw new SkillcellError("untrusted", `The commit ${commit} is on no branch or tag of \`${location}\`.`, {
    hint: "It may come from a fork or a pull request, which `policy.allowedSources` does not allow.",
  });
}

/** Writes a minimal bare repository. `git init` would cost a process, and copy the user's template. */
function makeBare(folder: string): void {
  for (const name of ["objects", "refs"]) mkdirSync(join(folder, name));
  writeFileSync(join(folder, "HEAD"), "ref: refs/heads/main\n");
  writeFileSync(join(folder, "config"), "[core]\nbare = true\n");
}

/** Reads a commit's objects with no checkout, so no hook, filter or line-end setting touches the bytes. */
export async function openGit(
  { source: asked, access, refAndPath }: SourceRequest,
  context: FetchContext,
): Promise<Tree> {
  const repository = scratchFolder(context.home);
  const close = () => rmSync(repository, { recursive: true, force: true, maxRetries: 3 });
  const run: Git = (args, input) => git(repository, args, context, input);
  const url = access ?? asked.location;
  try {
    makeBare(repository);
    const source = { ...asked, ...(refAndPath && (await splitRef(run, url, refAndPath))) };
    const wanted = source.commit ?? source.ref ?? "HEAD";
    if (/^[-+^]|[\s:*]/.test(wanted))
      throw new SkillcellError("usage", `\`${wanted}\` is not a branch, a tag or a commit.`);
    const revision = await fetchRevision(run, url, wanted);
    const fetched = revision === "FETCH_HEAD" ? readFileSync(join(repository, revision), "utf8") : "";
    const [, id, kind] = /^(\w+)\t[^\t]*\t(?:(branch|tag) ')?/.exec(fetched) ?? [];
    // A branch's id is already a commit. Any other id may be an annotated tag, which takes another process to resolve.
    const [named, files] = await Promise.all([
      id && (wanted === "HEAD" || kind === "branch") ? id : run(["rev-parse", "--verify", `${revision}^{commit}`]),
      readTree(run, revision, url),
    ]);
    const commit = String(named).trim();
    // A git host also serves the commits of forks and pull requests under the repository's URL. So a commit counts as
    // the owner's only if it is the tip of a branch or a tag.
    const isOwn = wanted === "HEAD" || kind !== undefined || (await tipsOf(run, url)).some(([tip]) => tip === commit);
    if (!isOwn && context.needsOwnCommit) await checkOwnCommit(run, url, source, commit);
    const releasedAt = () => committedAt(run, commit);
    return { ...files, source: { ...source, commit }, publisher: isOwn ? source : undefined, releasedAt, close };
  } catch (error) {
    close();
    throw error instanceof GitFailure ? fetchError(asked, error) : error;
  }
}
