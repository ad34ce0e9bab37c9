import type { Passage } from "../content.js";
import { quote } from "../finding.js";
import { lineAround, type Match, matchesOf } from "../rule.js";

/*
 * Commands and paths, in code and in instructions alike, since an agent runs what instructions tell it to. Every
 * repetition here has a bound, so that a long line cannot make a pattern slow.
 */

const anyOf = (patterns: string[], flags = "g"): RegExp => new RegExp(patterns.join("|"), flags);

const FETCH = String.raw`(?:curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod)\b`;
const SHELL = "(?:ba|z|da|k|fi)?sh";
/** An interpreter runs its standard input only if no script, module or inline code follows it. */
const INTERPRETER = String.raw`(?:python[\d.]{0,5}|node|perl|ruby|php)(?= -(?![\w-])|[ \t]{0,9}(?:$|[\n;&|)#"'\x60]))`;
/** A pipe to a program that runs what it reads. A Markdown table writes the pipe as `\|`. */
export const PIPED_TO_RUN = String.raw`(?<!\|)\|\s{0,40}(?:\\\n\s{0,40})?(?:(?:sudo|env|-\w{1,9}|\w{1,40}=\S{0,80}) {1,9}){0,6}(?:[\w/]{0,20}/)?(?:(?:${SHELL}|pwsh|powershell|iex|Invoke-Expression)(?![\w.-])|${INTERPRETER})`;

const PIPED_DOWNLOAD = anyOf(
  [
    String.raw`\b${FETCH}(?:\.exe)?[ \t]{1,9}(?![ \t|])(?:\\\n|&(?!&)|[^\n&\x60]){1,500}?${PIPED_TO_RUN}`,
    String.raw`(?:\b(?:${SHELL}|source|eval|python3?|ruby)|(?<![^\s;])\.) (?:-\w{1,9} ){0,3}["']?(?:< ?)?[$<]\( ?${FETCH}.{0,200}`,
    String.raw`\b(?:iex|Invoke-Expression)[ ("$&]{1,6}(?:${FETCH}|New-Object [\w.]{0,20}WebClient).{0,200}`,
    String.raw`\b(?:exec|eval)\((?:await )?\(?(?:await )?(?:requests\.get|(?:urllib\.request\.)?urlopen|fetch)\(.{0,200}`,
  ],
  "gi",
);

export function pipedDownloads({ text, role }: Passage): Iterable<Match> {
  if (role === "other" || !/curl|wget|iwr|irm\b|Invoke-|WebClient|e(?:xec|val)\(/i.test(text)) return [];
  return matchesOf(
    text,
    PIPED_DOWNLOAD,
    ([command]) => `This runs code from the network, which the review cannot read: ${quote(command)}.`,
  );
}

const SLASH = String.raw`(?:[\\/]{1,2}|["'] ?[,/+] ?["'])`;
const CREDENTIALS = anyOf([
  String.raw`(?<![\w.-])\.(?:ssh|aws|gnupg|kube|password-store)(?![\w.(-])(?<![)\]]\.\w+)(?!${SLASH}[\w.-]{1,40}\.pub\b)`,
  String.raw`(?<![\w.-])\.(?:netrc|git-credentials|pgpass|pypirc|vault-token)\b`,
  String.raw`(?:~|HOME\}?"?)/\.(?:npmrc|azure|env|\w{1,9}_history)\b`,
  String.raw`\.(?:docker${SLASH}config\.json|config${SLASH}(?:gh|gcloud)\b|claude${SLASH}\.credentials|codex${SLASH}auth\.json|gemini${SLASH}oauth_creds|skillcell${SLASH}keys)`,
  String.raw`\bid_(?:rsa|dsa|ecdsa|ed25519)\b(?!\.pub)`,
  String.raw`/etc/shadow\b|/proc/[\w$*]{1,12}/environ\b|Library/Keychains|\bsecurity (?:find-\w{1,9}-password|dump-keychain)`,
  String.raw`[\\/"']Login\\? Data\b|\b(?:cookies\.sqlite|key4\.db|wallet\.dat)\b`,
]);

/** One finding for each line is enough, as it quotes the line. */
function* linesMatching({ text, role }: Passage, pattern: RegExp, label: string): Generator<Match> {
  if (role === "other") return;
  let last = Number.NEGATIVE_INFINITY;
  for (const { index: at } of text.matchAll(pattern)) {
    if (at - last < 80 && !text.slice(last, at).includes("\n")) continue;
    last = at;
    const evidence = lineAround(text, at);
    yield { at, evidence, message: `${label}: ${quote(evidence)}.` };
  }
}

export function credentialPaths(passage: Passage): Iterable<Match> {
  return linesMatching(passage, CREDENTIALS, "This names a place that holds credentials");
}

/** A folder of the skill's own under the home directory, such as a cache, is common and is not listed. */
const OUTSIDE = anyOf([
  String.raw`(?<=[\\/"'])\.(?:bashrc|bash_profile|zshrc|zshenv|zprofile)\b`,
  String.raw`(?:~|HOME\}?"?)/(?:\.(?:profile|gitconfig|claude\.json|claude/(?:settings|CLAUDE\.md|hooks)|codex/(?:config|hooks|rules|AGENTS)|gemini/settings|cursor/(?:hooks|mcp)|skillcell|config/(?:autostart|systemd|fish))|Library/LaunchAgents)`,
  String.raw`(?<![\w.}-])/(?:etc/(?:passwd|sudoers|hosts|cron|profile|systemd|ld\.so)|var/spool/cron|Library/Launch(?:Agents|Daemons))`,
  // From `.agents/skills/<name>`, the fourth step up leaves the project.
  String.raw`(?<![./\\])(?:\.\.[\\/]){4}`,
]);

export function outsidePaths(passage: Passage): Iterable<Match> {
  return linesMatching(passage, OUTSIDE, "This names a path outside the project");
}
