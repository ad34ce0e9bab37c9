import { SkillcellError } from "../../../contract/errors.js";
import { githubServer, notASource, withoutCredentials } from "../address.js";
import type { FetchContext, Source, SourceKind, SourceRequest, Tree } from "../source.js";
import { SKILL_FILE } from "../typed-path.js";

type Repository = Pick<SourceRequest, "refAndPath" | "skill"> & { url: string; path?: string };

function decoded(text: string): string {
  try {
    return decodeURIComponent(text).replace(/\/skill\.(?:md|ya?ml|json)$|\/+$/i, "");
  } catch {
    throw notASource(text);
  }
}

function repositoryOf(address: string): Repository | undefined {
  const short = /^(?:github:)?(\w[\w.-]*)\/([\w.-]+?)(?:\.git)?(?:@([^/:]+)|\/([^:]*))?$/.exec(address);
  if (short) return { url: `${githubServer()}/${short[1]}/${short[2]}.git`, skill: short[3], path: short[4] };
  const url = address
    .replace(/^git\+/, "")
    .replace(/^gitlab:/, "https://gitlab.com/")
    .replace(/^(?=git(?:hub|lab)\.com\/)/, "https://");
  const page =
    /^(https?:\/\/[^?]+?)\/-\/(?:tree|blob)\/([^?]+)/.exec(url) ??
    /^(https?:\/\/[^/]+\/[^/]+\/[^/]+)\/(?:tree|blob)\/([^?]+)/.exec(url);
  if (page) return { url: `${page[1]?.replace(/\.git$/, "")}.git`, refAndPath: decoded(page[2] ?? "") };
  if (!/^(?:(?:https?|ssh|git|file):\/\/\S|(?:\w[\w.-]*@)?\w[\w.-]+:[^:])/i.test(url)) return undefined;
  const [, repository = url, path] = /^(.+?[^/]\.git)\/(.+)$/.exec(url) ?? [];
  return { url: repository, path };
}

function read(typed: string): SourceRequest | undefined {
  const [address = "", fragment = ""] = typed.split(/#(.*)/);
  const repository = address.includes("/") || address.includes("@") ? repositoryOf(address) : undefined;
  if (!repository) return undefined;
  const [, ref, inner, skill = repository.skill] = /^([^:@]*)(?::([^@]*))?(?:@(.+))?$/.exec(fragment) ?? [];
  const path = (inner ?? repository.path)?.replace(SKILL_FILE, "").replace(/^\/+|\/+$/g, "") || undefined;
  const source: Source = { type: "git", location: withoutCredentials(repository.url), ref: ref || undefined, path };
  return { text: withoutCredentials(typed), source, access: repository.url, refAndPath: repository.refAndPath, skill };
}

async function openRelease({ source }: SourceRequest, { signal }: FetchContext): Promise<Tree> {
  for await (const tree of (await import("../github-release.js")).releaseArchives(source, source.release, signal))
    return tree;
  throw new SkillcellError(
    "not_found",
    `\`${source.location}\` has no release \`${source.release}\` with \`${source.asset}\`.`,
  );
}

export const gitKind: SourceKind = {
  read,
  open: async (request, context) =>
    (request.source.asset ? openRelease : (await import("../git.js")).openGit)(request, context),
  isLocal: (location) => /^(?:file:|[./~]|[A-Za-z]:[\\/])/i.test(location) || !location.includes(":"),
};
