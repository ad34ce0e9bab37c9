/* The names of files that hold secrets, and of those through which a written file would later run outside any sandbox. */

const SECRET_NAMES = [
  // Variables
  /\.env[^/]*|[^/]+\.env|\.dev\.vars|\.secrets|secrets?\.(?:json|ya?ml|toml)/,
  // Logins of tools and services
  /\.npmrc|[._]netrc|\.pypirc|\.git-credentials|\.git\/(?:.+\/)?config(?:\.worktree)?|\.pgpass|\.my\.cnf|\.htpasswd/,
  /\.?credentials\.(?:json|ya?ml|toml|ini|csv)|client_secret[^/]*\.json|[^/]*service[-_]?account[^/]*\.json/,
  /\.docker\/config\.json|\.dockercfg|\.(?:cargo|gem)\/credentials|\.config\/gh\/hosts\.yml|\.vault-token/,
  /\.codex\/auth\.json|\.gemini\/oauth_creds\.json/,
  // Clouds and clusters
  /\.aws|\.azure|\.kube|\.config\/gcloud|(?:[^/]*\.)?kubeconfig|\.s3cfg|\.boto/,
  /[^/]*\.tfstate(?:\.[^/]*)?|[^/]*\.tfvars(?:\.json)?|\.terraformrc/,
  // Keys
  /\.ssh|\.gnupg|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*|[^/]*\.(?:pem|key|p12|pfx|jks|keystore|ppk|kdbx)/,
];
const SECRET = new RegExp(`(?:^|/)(?:${SECRET_NAMES.map(({ source }) => source).join("|")})(?:/|$)`);
/** Files such as `.env.example` show which variables to set, and hold no values. */
const EXAMPLE = /(?<=^|\/)(?=[^/]*\.env)[^/]*(?<![a-z])(?:example|sample|template|tmpl|dist|schema)(?![a-z])[^/]*/g;

/** A quick first test of one file name. Every name that makes a path secret or protected matches it, as do some others. */
export const MAY_BE_SENSITIVE =
  /^[._]|\.env|secret|cred|account|config|^hosts|^auth|^gcloud|^id_|\.(?:tf|pem|key|p12|pfx|jks|ppk|kdbx)|^skillcell|^(?:opencode|hooks|skills|copilot|mcp|agents|goose)|[^ -~]|[:\\]/i;

/** Git, agents, editors, shells and Skillcell load hooks, plugins, skills or settings from these. */
export const PROTECTED_NAMES = [
  ...[".git", ".gitconfig", ".githooks", ".husky", ".skillcell", ".skillcell-work", "skillcell.yaml", "skillcell.lock"],
  ...[".agents", ".claude", ".claude.json", ".mcp.json", ".codex", ".cursor", ".gemini", ".copilot"],
  ...[".opencode", "opencode.json", "opencode.jsonc", ".config/opencode", ".config/agents", ".config/goose"],
  ...[".github/hooks", ".github/copilot", ".github/skills", ".github/mcp.json"],
  ...[".windsurf", ".codeium", ".continue", ".goose", ".junie", ".kiro", ".qwen", ".roo"],
  ...[".vscode", ".idea", ".zed", ".devcontainer"],
  ...[".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile"],
];
const PROTECTED = new Set(PROTECTED_NAMES);
/** Folders that hold a protected name, so that a link in their place would bring one in. */
const HOLDERS = new Set(PROTECTED_NAMES.flatMap((name) => (name.includes("/") ? name.split("/", 1) : [])));

/** Splits a path and normalizes each name as some file system would: ignoring case, and characters that Windows and HFS+ drop. */
function fold(path: string): string[] {
  const segments = path
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .toUpperCase()
    .toLowerCase()
    .split(/[\\/]/);
  return segments.map((segment) =>
    segment
      .replace(/:.*/s, "")
      .trimEnd()
      .replace(/(?<=[^.])\.{1,8}$/, ""),
  );
}

export const foldedPath = (path: string): string => fold(path).join("/");

/** Whether a relative path is of the kind that holds keys or tokens. */
export function looksSecret(path: string): boolean {
  return SECRET.test(foldedPath(path).replace(EXAMPLE, "example"));
}

/** The protected name in a path, at any depth. With `isLink`, the path is that of a symbolic link. */
export function protectedName(path: string, isLink = false): string | undefined {
  const segments = fold(path);
  const names = segments.flatMap((segment, at) => [segment, `${segments[at - 1]}/${segment}`]);
  const last = segments.at(-1) ?? "";
  return names.find((name) => PROTECTED.has(name)) ?? (isLink && HOLDERS.has(last) ? last : undefined);
}
