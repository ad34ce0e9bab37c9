import { SkillcellError } from "../../contract/errors.js";
import { MB } from "../../contract/units.js";
import { githubServer } from "./address.js";
import { MAX_ARCHIVE_BYTES, unpack } from "./archive.js";
import { download } from "./download.js";
import { githubToken } from "./git-command.js";
import { parseResponse } from "./json-object.js";
import type { Source, Tree } from "./source.js";

interface Asset {
  id: number;
  name: string;
  updated_at?: string;
}

/** The API's address for a repository, if it is on GitHub. */
function apiOf({ type, location }: Source): string | undefined {
  const server = githubServer();
  const [, host, name] = /^(?:\w+:\/\/)?(?:git@)?([^/]+?)[/:]([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(location) ?? [];
  if (type !== "git" || host !== server.replace(/^\w+:\/\//, "")) return undefined;
  const api = process.env.GITHUB_API_URL || (host === "github.com" ? "https://api.github.com" : `${server}/api/v3`);
  return `${api}/repos/${name}`;
}

/** Yields the archives attached to a release, one at a time. Without a tag, the latest release is used. */
export async function* releaseArchives(
  source: Source,
  tag: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<Tree> {
  const api = apiOf(source);
  if (!api) return;
  const token = githubToken();
  const get = (path: string, accept: string, maxBytes: number) =>
    download(`${api}/releases/${path}`, maxBytes, signal, {
      accept,
      ...(token && { authorization: `Bearer ${token}` }),
    });
  let bytes: Buffer;
  try {
    bytes = await get(tag ? `tags/${encodeURIComponent(tag)}` : "latest", "application/vnd.github+json", 16 * MB);
  } catch (error) {
    if (error instanceof SkillcellError && error.code === "not_found") return;
    throw error;
  }
  const { tag_name: release, published_at: published, assets } = parseResponse(bytes, api);
  for (const { id, name, updated_at: uploaded } of Array.isArray(assets) ? (assets as Asset[]) : []) {
    if (!/\.(?:tgz|tar\.gz|zip|skill)$/i.test(name) || (source.asset ?? name) !== name) continue;
    const files = await unpack(await get(`assets/${Number(id)}`, "application/octet-stream", MAX_ARCHIVE_BYTES), name);
    // An archive can be replaced after its release is published, so the later of the two times counts.
    const releasedAt = async () => Math.max(Date.parse(String(published)), Date.parse(String(uploaded)));
    yield { ...files, releasedAt, source: { ...source, release: String(release), asset: name }, publisher: source };
  }
}
