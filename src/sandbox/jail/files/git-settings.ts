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
/** A filter often exists to replace a password or to encrypt with one, and then has it among its arguments. */
const MAY_HOLD_SECRET = /\b(?:g?sed|perl|g?awk|sd|openssl|gpg2?|ccrypt)\b.* |pass|secret|token/i;
const WITHHELD = `"echo 'skillcell: A command in the settings of git may hold secrets, so a jail does not get it.' >&2; false"`;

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

function cleanSetting(section: string, each: Setting): Setting[] {
  const { key, value, line } = each;
  // A jail has no signing key.
  if (SECRET_KEY.test(key) || (section === "commit" && key === "gpgsign")) return [];
  if (COMMAND_KEY.test(`${section}.${key}`) && (MAY_HOLD_SECRET.test(value) || settingsHoldCredential(value)))
    return [setting(key, WITHHELD)];
  return [{ key, value: withoutLogins(value), line: withoutLogins(line) }];
}

/**
 * A filter may fail only in a jail, for lack of its program or its key. Git would then store the unfiltered text, unless the filter
 * is `required`. That setting needs a command for each direction, so a filter with only one stops git itself.
 */
function failingLoudly(settings: Setting[]): Setting[] {
  const has = (name: string) => settings.some(({ key, value }) => key === name && unquoted(value) !== "");
  if (has("process") || (has("clean") && has("smudge"))) return [...settings, setting("required", "true")];
  return settings.map((each) =>
    COMMAND_KEY.test(`filter.${each.key}`) && has(each.key)
      ? setting(each.key, `"("${each.value}") || kill $PPID"`)
      : each,
  );
}

export function cleanSettings(config: string): Section[] {
  return parseSettings(config)
    .filter(({ name }) => SECTIONS.has(name))
    .map(({ name, header, settings }) => {
      const kept = settings.flatMap((each) => cleanSetting(name, each));
      return { name, header: withoutLogins(header), settings: name === "filter" ? failingLoudly(kept) : kept };
    });
}
