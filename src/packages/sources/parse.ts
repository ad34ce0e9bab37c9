import { existsSync } from "node:fs";
import { dirname, isAbsolute, relative } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { isPathReference } from "../../contract/reference.js";
import { absolutePath, realPath, statOf, toPosix } from "../../disk/paths.js";
import { isWebUrl, type Request, type Source } from "./source.js";

const ARCHIVE = /\.(?:tgz|tar\.gz|zip)$/i;
const SKILL_FILE = /(?:^|\/)skill\.(?:md|ya?ml|json)$/i;
const SECRET_PARAMETER = /token|secret|passw|credential|signature|^(?:sig|key|api[-_]?key|auth|jwt)$/i;
export const PACKAGE_NAME = /^(?:@[a-z0-9~][\w.~-]*\/)?[a-z0-9~][\w.~-]*$/i;

export function githubServer(): string {
  const { GITHUB_SERVER_URL, GH_HOST } = process.env;
  return (GITHUB_SERVER_URL || `https://${GH_HOST || "github.com"}`).replace(/\/+$/, "");
}

/** An SSH user is a part of the address. Over HTTP, a user's name is often a token. */
export function withoutCredentials(text: string): string {
  return text
    .replace(/^((?:git\+)?https?:\/\/)[^/]*@/i, "$1")
    .replace(/^([\w+]+:\/\/[^/:@]*):[^/]*@/, "$1@")
    .replace(/\?([^#]*)/, (_all, query: string) => {
      const kept = query.split("&").filter((pair) => !SECRET_PARAMETER.test(pair.split("=")[0] ?? ""));
      return kept.length > 0 ? `?${kept.join("&")}` : "";
    });
}

function notASource(text: string): SkillcellError {
  return new SkillcellError("usage", `\`${withoutCredentials(text)}\` is not a source.`, {
    hint: "Give `owner/repo`, a git URL, `npm:name`, a `.tgz` or `.zip`, or a folder such as `./my-skill`.",
  });
}

function local(path: string, base: string): Request {
  const isManifest = SKILL_FILE.test(toPosix(path)) && statOf(path)?.isFile();
  const from = toPosix(relative(base, realPath(isManifest ? dirname(path) : path)));
  const location = isAbsolute(from) || /^\.\.(?:\/|$)/.test(from) ? from : `./${from}`;
  return { text: location, source: { type: ARCHIVE.test(path) ? "archive" : "folder", location } };
}

function npm(text: string, registry: string | undefined): Request {
  const [, location = "", ref] = /^(?:npm:)?(@?[^@]+)(?:@(.+))?$/.exec(text) ?? [];
  if (!PACKAGE_NAME.test(location)) throw notASource(text);
  return { text, source: { type: "npm", location, ref, registry: registry && registryUrl(registry) } };
}

export function registryUrl(text: string): string {
  if (isWebUrl(text) && URL.canParse(text) && withoutCredentials(text) === text) return text.replace(/\/*$/, "/");
  throw new SkillcellError("usage", `\`${withoutCredentials(text)}\` is not a registry's plain URL.`, {
    hint: "Write it like `https://npm.example.com`, and log in with `npm login --registry <url>`.",
  });
}

type Repository = Pick<Request, "refAndPath" | "skill"> & { url: string; path?: string };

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

/** Paths start at `cwd`, and are kept relative to `base`. */
export function parseSource(written: string, cwd: string, base: string, registry?: string): Request {
  const typed = written.trim();
  if (/\p{Cc}/u.test(typed) || typed === "") throw notASource(typed);
  if (/^(?:npm:|@)/.test(typed)) return npm(typed, registry);
  const isPath = isPathReference(typed) || /^~[\\/]/.test(typed) || (!typed.includes(":") && ARCHIVE.test(typed));
  if (isPath || (!/[:/]/.test(typed) && existsSync(absolutePath(cwd, typed))))
    return local(absolutePath(cwd, typed), base);

  const text = withoutCredentials(typed);
  const [address = "", fragment = ""] = typed.split(/#(.*)/);
  if (isWebUrl(address) && ARCHIVE.test(address.replace(/\?.*/, "")))
    return { text, access: address, source: { type: "archive", location: withoutCredentials(address) } };
  const repository = address.includes("/") || address.includes("@") ? repositoryOf(address) : undefined;
  if (!repository) throw notASource(typed);
  const [, ref, inner, skill = repository.skill] = /^([^:@]*)(?::([^@]*))?(?:@(.+))?$/.exec(fragment) ?? [];
  const path = (inner ?? repository.path)?.replace(SKILL_FILE, "").replace(/^\/+|\/+$/g, "") || undefined;
  const source: Source = { type: "git", location: withoutCredentials(repository.url), ref: ref || undefined, path };
  return { text, source, access: repository.url, refAndPath: repository.refAndPath, skill };
}

/** `skills/pdf` is a repository on GitHub, and may be a stranger's. Someone who has such a folder may mean either. */
export function checkNotAmbiguous(typed: string, cwd: string): void {
  if (!/^\w[^:]*\//.test(typed) || ARCHIVE.test(typed) || !existsSync(absolutePath(cwd, typed))) return;
  throw new SkillcellError("usage", `\`${typed}\` is a path here, and also reads as a repository on GitHub.`, {
    hint: `Write \`./${typed}\` or \`github:${typed}\`.`,
  });
}
