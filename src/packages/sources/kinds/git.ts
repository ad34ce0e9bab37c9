import { SkillcellError } from "../../../contract/errors.js";
import { githubServer, isOnGitHost, isWebUrl, notASource, withoutCredentials } from "../address.js";
import type { FetchContext, Source, SourceKind, SourceRequest, Tree } from "../source.js";
import { SKILL_FILE } from "../typed-path.js";
import { siteRequest, wellKnownKind } from "./well-known.js";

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
  const { url: access, refAndPath } = repository;
  const mayBeSite = typed === access && isWebUrl(access) && !/\.git\/*$|\?/.test(access) && !isOnGitHost(access);
  return { text: withoutCredentials(typed), source, access, refAndPath, skill, mayBeSite };
}

async function openRelease({ source }: SourceRequest, { signal }: FetchContext): Promise<Tree> {
  for await (const tree of (await import("../github-release.js")).releaseArchives(source, source.release, signal))
    return tree;
  throw new SkillcellError(
    "not_found",
    `\`${source.location}\` has no release \`${source.release}\` with \`${source.asset}\`.`,
  );
}

/** A URL such as `https://example.com/docs` names a repository or a site. If it is neither, git's error is reported. */
async function openRepository(request: SourceRequest, context: FetchContext): Promise<Tree> {
  try {
    return await (await import("../git.js")).openGit(request, context);
  } catch (error) {
    if (!request.mayBeSite || !(error instanceof SkillcellError) || error.code === "cancelled") throw error;
    const site = siteRequest((request.access ?? "").replace(/\/+$/, ""));
    return wellKnownKind.open(site, context).catch((other: unknown) => {
      const hasIndex = other instanceof SkillcellError && /^(?:invalid_manifest|incompatible)$/.test(other.code);
      throw hasIndex ? other : error;
    });
  }
}

export const gitKind: SourceKind = {
  read,
  open: (request, context) => (request.source.asset ? openRelease : openRepository)(request, context),
  isLocal: (location) => /^(?:file:|[./~]|[A-Za-z]:[\\/])/i.test(location) || !location.includes(":"),
};
