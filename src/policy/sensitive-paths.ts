/* The names of files that hold secrets, and of those through which a written file would later run outside any sandbox. */

const STAGE = "(?:local|dev|development|test|qa|stage|staging|prod|production|live)";
const anyOf = (names: RegExp[]): string => `(?:^|/)(?:${names.map(({ source }) => source).join("|")})`;

const SECRET_NAMES = [
  // Variables
  /\.env[^/]*|[^/]+\.env|\.dev\.vars(?:\.[^/]*)?|\.secrets?|secrets?\.txt/,
  new RegExp(String.raw`env\.${STAGE}|\.?secrets?(?:[-_.]${STAGE})?\.(?:json|ya?ml|toml|ini|properties)`),
  // Logins of tools and services
  /\.npmrc|[._]netrc|\.pypirc|\.git-credentials|\.git\/(?:.+\/)?config(?:\.worktree)?|\.pgpass|\.my\.cnf|\.htpasswd/,
  /\.?credentials\.(?:json|ya?ml|toml|ini|csv)|client_secret[^/]*\.json|[^/]*service[-_]?account[^/]*\.json/,
  /\.docker\/config\.json|\.dockercfg|\.(?:cargo|gem)\/credentials|\.config\/gh\/hosts\.yml|\.vault-token/,
  /\.codex\/auth\.json|\.gemini\/oauth_creds\.json|\.pg_service\.conf|\.vault[-_]pass(?:word)?(?:\.txt)?/,
  // Clouds and clusters
  /\.aws|\.azure|\.kube|\.config\/gcloud|(?:[^/]*\.)?kubeconfig|kubeconfig\.ya?ml|\.s3cfg|\.boto/,
  /[^/]*firebase-adminsdk[^/]*\.json/,
  /[^/]*\.tfstate(?:\.[^/]*)?|[^/]*\.tfvars(?:\.json)?|\.terraformrc/,
  // Keys
  /\.ssh|\.gnupg|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*|[^/]*\.(?:pem|key|p12|pfx|jks|keystore|ppk|kdbx)/,
  /authkey_[^/]*\.p8|\.git\/(?:.+\/)?git-crypt/,
];
const SECRET = new RegExp(`${anyOf(SECRET_NAMES)}(?:/|$)`);
/** Files such as `.env.example` show which variables to set, and hold no values. */
const EXAMPLE =
  /(?<=^|\/)(?=[^/]*\.env|\.dev\.vars)[^/]*(?<![a-z])(?:example|sample|template|tmpl|dist|schema)(?![a-z])[^/]*/g;

/** Files that ordinary work needs, and that only sometimes hold a secret. `secret-files.ts` decides by their content. */
const SUSPECT_NAMES = {
  settings: [
    // Agents and editors, with their MCP servers
    /(?:[^/]*[-_.])?mcp(?:[-_.]?(?:config|settings|servers|local))?\.(?:jsonc?|ya?ml|toml)|claude_desktop_config\.json/,
    /\.(?:claude|gemini|qwen|amp|zed|vscode|copilot|cursor|factory|augment)\/settings(?:\.local)?\.jsonc?|\.claude\.json/,
    /\.(?:codex|continue|copilot)\/config\.(?:toml|json|ya?ml)|goose\/config\.yaml|opencode\.jsonc?|\.?crush\.json/,
    /\.aider\.conf\.yml|\.continue\/mcpservers\/[^/]+/,
    // Frameworks and tools
    /\.flaskenv|\.renviron|\.sentryclirc|(?:key|keystore|sentry)\.properties|\.?sftp(?:-config)?\.json/,
    /local\.settings\.json|wp-config\.php|credentials/,
  ],
  yarn: [/\.yarnrc\.yml/],
  /** Translations, design tokens and fixtures have these names too. */
  data: [
    /\.?(?:auth|tokens?)\.json|[^/]*[-_.](?:credentials|creds)\.json|(?:secrets|credentials)\/[^/]+\.(?:json|ya?ml)/,
  ],
  /** A file whose whole content is one secret, as Docker Compose reads it. */
  value: [
    /(?:secrets|credentials)\/(?!(?:readme|license|notice|makefile|dockerfile|build|owners|cmakelists|requirements)\b)[^/.]+(?:\.txt)?/,
  ],
  /** The settings of a bare repository, if there is a `HEAD` beside them. */
  repository: [/config/],
};
export type SuspectKind = keyof typeof SUSPECT_NAMES;
const SUSPECTS = Object.entries(SUSPECT_NAMES).map(
  ([kind, names]) => [kind as SuspectKind, new RegExp(`${anyOf(names)}$`)] as const,
);

/** A folder in which a file of any name may be secret. `MAY_BE_SENSITIVE` does not cover its files. */
export const SECRETS_FOLDER = /(?:^|[\\/])(?:secrets|credentials|mcpservers)$/i;

/** A quick first test of one file name. Every name that makes a path secret or protected matches it, as do some others. */
export const MAY_BE_SENSITIVE =
  /^[._#]|\.env|secret|cred|account|config|adminsdk|mcp|\.(?:tf|pem|key|p12|pfx|jks|ppk|kdbx|properties)|^(?:hosts|auth|gcloud|id_|env\.|git-crypt|skillcell|opencode|hooks|skills|copilot|agents|goose|lefthook|husky|prek|mise|fish|(?:local\.)?settings.*\.json|(?:token|sftp|crush).*\.json)|[^ -~]|[:\\]/i;

/** What editors and people add to the name of a copy: `a~`, `a.bak`, `a.old.2`, `a.2024-01-31`, `a copy.json`, `a (1).json`. */
const COPY_MARK =
  /(?:~|\.~\d+~|[-_.](?:bak|bkp|backup|old|orig|save|prev|copy|tmp)\d*|\.\d[\d_-]*(?![\d_-]))(?=\/|$)|(?: copy(?: \d+)?| \(\d+\)|[-_.](?:bak|backup|old|orig))(?=\.\w+$|$)/g;
/** Emacs saves `a` as `#a#`, and Vim as `.a.swp`. */
const EDITOR_COPY = /(?<=^|\/)(?:#([^/]+)#|\.([^/]+)\.(?:sw[m-p]|un~))$/;
const MAX_MARKS = 3;

/** Git, agents, editors, shells and Skillcell load hooks, plugins, skills or settings from these. */
export const PROTECTED_NAMES = [
  ...[".git", ".gitconfig", ".githooks", ".husky", ".skillcell", ".skillcell-work", "skillcell.yaml", "skillcell.lock"],
  ...[".agents", ".claude", ".claude.json", ".mcp.json", ".codex", ".cursor", ".gemini", ".copilot"],
  ...[".opencode", "opencode.json", "opencode.jsonc", ".config/opencode", ".config/agents", ".config/goose"],
  ...[".github/hooks", ".github/copilot", ".github/skills", ".github/mcp.json"],
  ...[".windsurf", ".codeium", ".continue", ".goose", ".junie", ".kiro", ".qwen", ".roo"],
  ...[".amp", ".cline", ".clinerules/hooks", ".clinerules/skills", ".kilocode", ".factory", ".augment", ".amazonq"],
  ...[".trae", ".aider.conf.yml", ".crush.json", "crush.json"],
  ...[".vscode", ".idea", ".zed", ".devcontainer"],
  ...[".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile"],
  ...[".config/fish", ".config/mise", ".mise", "mise/config.toml"],
];
/** Families of such names. Seatbelt reads these too, so they must be POSIX expressions with no letter in a class. */
export const PROTECTED_PATTERNS = [
  // What an installed git hook runs
  String.raw`\.pre-commit-config\.ya?ml|prek\.toml|\.huskyrc(\.[^/]+)?|husky\.config\.c?js`,
  String.raw`\.?lefthook(-local)?\.(ya?ml|toml|jsonc?)|\.lefthook(-local)?`,
  // What a shell runs as it starts, ends or enters a folder
  String.raw`\.bash_(login|logout|aliases)|\.zlog(in|out)|\.envrc(\.local|\.private)?|\.?mise(\.[^/]+)?\.toml`,
];
const PROTECTED = new Set(PROTECTED_NAMES);
const PROTECTED_PATTERN = new RegExp(`^(?:${PROTECTED_PATTERNS.join("|")})$`);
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

/** A folded path, and each path that it may be a backup or an editor's copy of. */
function withOriginals(path: string): string[] {
  const paths = [foldedPath(path).replace(EXAMPLE, "example")];
  for (const copy of paths) {
    // Vim adds no second dot to a name that starts with one.
    const originals = EDITOR_COPY.test(copy)
      ? [copy.replace(EDITOR_COPY, "$1$2"), copy.replace(EDITOR_COPY, ".$1$2")]
      : [copy.replace(COPY_MARK, "")];
    if (originals[0] !== copy && paths.length <= MAX_MARKS) paths.push(...originals);
  }
  return paths;
}

/** Whether a relative path is of the kind that holds keys or tokens. */
export function looksSecret(path: string): boolean {
  return withOriginals(path).some((each) => SECRET.test(each));
}

/** The kind of a file whose content decides whether it is secret. */
export function suspectKind(path: string): SuspectKind | undefined {
  const paths = withOriginals(path);
  return SUSPECTS.find(([, pattern]) => paths.some((each) => pattern.test(each)))?.[0];
}

/** Whether a file's own name says that it holds no real values. */
export const isExample = (path: string): boolean =>
  /(?:^|[-_./])(?:example|sample|template)(?:\.[^/]*)?$/.test(foldedPath(path).replace(EXAMPLE, "example"));

/** The protected name in a path, at any depth. With `isLink`, the path is that of a symbolic link. */
export function protectedName(path: string, isLink = false): string | undefined {
  const segments = fold(path);
  const last = segments.at(-1) ?? "";
  // Packages ship their authors' hook settings by mistake, and no hook reads them there.
  const isInPackage = segments.includes("node_modules") || segments.includes("site-packages");
  const isProtected = (name: string) => PROTECTED.has(name) || (!isInPackage && PROTECTED_PATTERN.test(name));
  for (const [at, segment] of segments.entries()) {
    if (isProtected(segment)) return segment;
    const above = segments[at - 1];
    if (above !== undefined && HOLDERS.has(above) && isProtected(`${above}/${segment}`)) return `${above}/${segment}`;
  }
  return isLink && HOLDERS.has(last) ? last : undefined;
}
