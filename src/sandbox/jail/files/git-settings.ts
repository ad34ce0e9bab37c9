import { settingsHoldCredential } from "../../../policy/credential-text.js";

/* Removes the credentials from git's settings, and keeps what decides a result. See https://git-scm.com/docs/git-config#_syntax */

export interface Setting {
  /** In lower case. */
  key: string;
  value: string;
  line: string;
}

export interface Section {
  /** In lower case, and without the subsection. */
  name: string;
  header: string;
  settings: Setting[];
}

/** Any tool may store a token in a section of its own, so only known sections are kept. */
const SECTIONS = new Set(
  `add advice am apply archive author blame branch checkout clean clone color column commit committer core diff extensions feature
  fetch filter format fsck gc grep i18n include includeif index init lfs log mailinfo mailmap merge notes pack pretty pull push
  rebase receive remote repack rerere revert safe sparse stash status submodule tag trailer user versionsort worktree`.split(
    /\s+/,
  ),
);
const SECRET_KEY = /token|passw|secret|proxy|command|askpass|header|credential|signingkey/i;
const COMMAND_KEY = /^(?:filter\.(?:clean|smudge|process)|diff\.textconv|merge\.driver)$/;
/** A filter often exists to encrypt with a password, and then has it among its arguments. */
const PASSWORD_ARGUMENT = /(?<!by)pass(?!thr)|secret|token(?!iz)|\b(?:openssl|ccrypt)\b.* (?:-k|--key\b)/i;
/** Names that are no sign of that: a folder's, and that of a program or a script which gets no arguments. */
const HARMLESS_NAME = /^[\w./~-]+(?: %f)?$|(?<= )[\w./~-]+\.(?:py|sh|pl|rb|[cm]?js)(?: %f)?$|(?<=^|[ /])[\w.-]+(?=\/)/g;
/** Another kind replaces a password with a placeholder, and has it in an editor's script. */
const EDITOR_SCRIPT = /(?<![\w.-])(?:g?sed|perl|[gm]?awk|sd)["']? (.*)/;
/** The parts of such a script that spell no text: flags, a script's file, classes, escapes and commands. */
const SCRIPT_SYNTAX =
  /(?<!\S)(?:-[a-z]{1,3}|[\w./~-]+\.(?:sed|pl|awk)|g?sed|%f)(?!\S)|\[:[a-z]+:\]|a-z|0-9|\\\w|\b(?:[sgdp]|printf?|g?sub)\b/gi;
const SHORTEST_SECRET = 4;

const WITHHELD = `"echo 'skillcell: A command in the settings of git may hold secrets, so a jail does not get it. If it is in the repository, add --allow fs-read:.git/config' >&2; false"`;
const FILTER_FAILED =
  "echo 'skillcell: A filter of git failed. If it needs a program or a file outside the jail, add --allow fs-read:PATH' >&2";
/** Succeeds if the git that started the filter stores nothing. It fails where there is no `/proc`. */
const ONLY_READS = String.raw`tr ' \\0' '_ ' 2>/dev/null </proc/$PPID/cmdline | grep -Eq '^[^ ]*git( -[Cc] [^ ]+| --no-[a-z-]+| -P)* (status|diff|blame|describe|ls-files) '`;

export const setting = (key: string, value: string): Setting => ({
  key: key.toLowerCase(),
  value,
  line: `${key} = ${value}`,
});
export const unquoted = (value: string): string => value.replace(/\\(.)|"/g, "$1");

const withoutLogins = (text: string): string =>
  text.replace(/(?<=:\/\/)[^\s/]*@/g, "").replace(/(?<=:\/\/[^\s?]*)\?[^\s"]*/g, "");

export function parseSettings(config: string): Section[] {
  const sections: Section[] = [];
  for (const text of config.replace(/\\\r?\n/g, "").split(/\r?\n/)) {
    const [, header, name = "", rest = ""] =
      /^\s*(\[\s*([\w-]+)(?:[^\]"]|"(?:\\.|[^"\\])*")*\])?\s*(.*)$/s.exec(text) ?? [];
    if (header) sections.push({ name: name.toLowerCase(), header, settings: [] });
    const [line, key = "", value = ""] = /^([\w-]+)\s*=?((?:[^"#;\\]|\\.|"(?:\\.|[^"\\])*")*)/.exec(rest) ?? [];
    if (line) sections.at(-1)?.settings.push({ key: key.toLowerCase(), value: value.trim(), line });
  }
  return sections;
}

export const formatSettings = (sections: Section[]): string =>
  `${sections.flatMap(({ header, settings }) => [header, ...settings.map(({ line }) => `\t${line}`)]).join("\n")}\n`;

function mayHoldSecret(value: string): boolean {
  const command = unquoted(value);
  const spelled =
    EDITOR_SCRIPT.exec(command)?.[1]
      ?.replace(SCRIPT_SYNTAX, "")
      .match(/[\p{L}\d]/gu) ?? [];
  return (
    spelled.length >= SHORTEST_SECRET ||
    PASSWORD_ARGUMENT.test(command.replace(HARMLESS_NAME, "")) ||
    settingsHoldCredential(value)
  );
}

function cleanSetting(section: string, each: Setting): Setting[] {
  const { key, value, line } = each;
  // A jail has no signing key.
  if (SECRET_KEY.test(key) || (section === "commit" && key === "gpgsign")) return [];
  // Without its `textconv`, git compares the files as they are.
  if (COMMAND_KEY.test(`${section}.${key}`) && mayHoldSecret(value))
    return key === "textconv" ? [] : [setting(key, WITHHELD)];
  return [{ key, value: withoutLogins(value), line: withoutLogins(line) }];
}

/**
 * A filter may fail only in a jail, for lack of its program or its key. Git would then store the unfiltered text, unless the filter
 * is `required`. That setting also stops `git status`, so any other filter stops git itself, unless git only reads. A `process`
 * can fail without exiting, so it is always required.
 *
 * The shell gets `(COMMAND) || { REPORT; ONLY_READS || kill $PPID; false; }`, with a line break after the command, which may end in a comment.
 */
function failingLoudly(settings: Setting[]): Setting[] {
  const last = (name: string) => unquoted(settings.findLast(({ key }) => key === name)?.value ?? "");
  const hasBoth = last("clean") !== "" && last("smudge") !== "";
  if (last("process") || (hasBoth && last("required") === "true")) return [...settings, setting("required", "true")];
  const isCommand = ({ key, value }: Setting) => COMMAND_KEY.test(`filter.${key}`) && unquoted(value) !== "";
  const guarded = settings.map((each) => {
    const report = each.value === WITHHELD ? "" : `${FILTER_FAILED}; `;
    return isCommand(each)
      ? setting(each.key, `"("${each.value}"\\n) || { ${report}${ONLY_READS} || kill $PPID; false; }"`)
      : each;
  });
  // The last value counts. With its own lines still there, `holdsNoCredentials` accepts a filter that has both directions.
  return hasBoth ? [...settings, ...guarded.filter(isCommand)] : guarded;
}

export function cleanSettings(config: string): Section[] {
  return parseSettings(config)
    .filter(({ name }) => SECTIONS.has(name))
    .map(({ name, header, settings }) => {
      const kept = settings.flatMap((each) => cleanSetting(name, each));
      return { name, header: withoutLogins(header), settings: name === "filter" ? failingLoudly(kept) : kept };
    });
}
