const SECRET =
  /(?:^|\/)(?:\.env[^/]*|\.npmrc|\.ssh|\.netrc|\.pypirc|\.git-credentials|\.git\/(?:.+\/)?config|[^/]*\.(?:pem|key)|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*)(?:\/|$)/;

/** Names under which a written file would later be run or obeyed, by git, an agent, an editor or Skillcell. */
const PROTECTED_NAMES = [
  ...[".git", "skills", ".skillcell", "skillcell.yaml", "skillcell.lock"],
  ...[".agents", ".claude", ".claude.json", ".mcp.json", ".codex", ".cursor", ".gemini", ".windsurf", ".continue"],
  ...[".vscode", ".idea", ".zed", ".devcontainer"],
];

/** The names that some file system would take for the same: in any case, or with what Windows and HFS+ ignore. */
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

/** Whether a relative path is of the kind that holds keys or tokens. */
export function looksSecret(path: string): boolean {
  return SECRET.test(fold(path).join("/"));
}

export function protectedName(path: string): string | undefined {
  return fold(path).find((segment) => PROTECTED_NAMES.includes(segment));
}
