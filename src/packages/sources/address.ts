import { SkillcellError } from "../../contract/errors.js";

const SECRET_PARAMETER = /token|secret|passw|credential|signature|^(?:sig|key|api[-_]?key|auth|jwt)$/i;
export const PACKAGE_NAME = /^(?:@[a-z0-9~][\w.~-]*\/)?[a-z0-9~][\w.~-]*$/i;

export function isWebUrl(location: string): boolean {
  return /^https?:\/\//i.test(location);
}

export function githubServer(): string {
  const { GITHUB_SERVER_URL, GH_HOST } = process.env;
  return (GITHUB_SERVER_URL || `https://${GH_HOST || "github.com"}`).replace(/\/+$/, "");
}

export function isOnGitHost(url: string): boolean {
  return [githubServer(), "https://github.com", "https://gitlab.com"].some((host) =>
    withoutCredentials(url).toLowerCase().startsWith(`${host}/`),
  );
}

/**
 * Removes passwords and secret query parameters. An SSH user name stays, but an HTTP one goes, as it is often a token.
 */
export function withoutCredentials(text: string): string {
  return text
    .replace(/^((?:git\+)?https?:\/\/)[^/]*@/i, "$1")
    .replace(/^([\w+]+:\/\/[^/:@]*):[^/]*@/, "$1@")
    .replace(/\?([^#]*)/, (_all, query: string) => {
      const kept = query.split("&").filter((pair) => !SECRET_PARAMETER.test(pair.split("=")[0] ?? ""));
      return kept.length > 0 ? `?${kept.join("&")}` : "";
    });
}

export function notASource(text: string): SkillcellError {
  return new SkillcellError("usage", `\`${withoutCredentials(text)}\` is not a source.`, {
    hint: "Give `owner/repo`, a git URL, a site's URL, `npm:name`, a `.tgz`, `.zip` or `.skill`, or a folder such as `./my-skill`.",
  });
}

export function registryUrl(text: string): string {
  if (isWebUrl(text) && URL.canParse(text) && withoutCredentials(text) === text) return text.replace(/\/*$/, "/");
  throw new SkillcellError("usage", `\`${withoutCredentials(text)}\` is not a registry's plain URL.`, {
    hint: "Write it like `https://npm.example.com`, and log in with `npm login --registry <url>`.",
  });
}
