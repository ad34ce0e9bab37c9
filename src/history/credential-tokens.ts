/* Recognizes credentials by their own form, wherever they stand: a vendor's prefix, a webhook's path or a private key. */

/** What each vendor's tokens start with, and the fewest characters that follow. */
const PREFIXES: [prefix: string, least: number][] = [
  ["sk-", 20], // OpenAI, Anthropic, OpenRouter and others
  ["[sr]k_(?:live|test)_|whsec_", 16], // Stripe
  ["gh[pousr]_|github_pat_", 20], // GitHub
  ["gl(?:pat|ptt|rt|dt|cbt|oas)-", 20], // GitLab
  ["xox[abeprs]-|xapp-", 16], // Slack
  ["AIza|GOCSPX-|ya29\\.", 24], // Google
  ["(?:AKIA|ASIA)(?=[A-Z\\d]{16}\\b)", 16], // AWS
  ["npm_(?=[A-Za-z\\d]{30})|pypi-AgE|dckr_pat_|rubygems_", 24], // Package registries
  ["(?:hf|gsk|r8|sk)_(?=[A-Za-z\\d]{30})|xai-|pplx-|tvly-|nvapi-|lsv2_|pcsk_", 24], // Model and search providers
  ["SG\\.(?=[\\w-]{20,24}\\.)|xkeysib-", 40], // SendGrid, Brevo
  ["do[opr]_v1_|dapi(?=[\\da-f]{32})|sbp_|sb_secret_|nfp_|pscale_(?:tkn|pw)_|tskey-", 20], // Hosting
  ["hv[sbr]\\.|dp\\.(?:st|pt|sa)\\.|AGE-SECRET-KEY-", 24], // Secret stores
  ["shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-", 20], // Shopify, Square
  ["lin_api_|ntn_|figd_|ATATT|PMAK-|sntry[su]_|glsa_|NRAK-", 24], // Tools for teams
  ["eyJ(?=[\\w-]{8,2048}\\.eyJ)", 24], // A JSON Web Token
];

const prefixed = PREFIXES.map(([prefix, least]) => String.raw`(?:${prefix})[\w-][\w.-]{${least - 2}}`).join("|");
const PREFIXED = String.raw`(?<![\w-])(?:${prefixed})[\w.-]*[\w-]=*`;
const TELEGRAM = String.raw`(?<=/bot)\d{5,12}:[\w-]{20,}|\b\d{8,12}:AA[\w-]{30,}`;
/** The last part of a webhook's address at Slack, Discord or Microsoft Teams. */
const WEBHOOK = String.raw`/(?:services/T\w{2,16}/B\w{2,16}|(?:workflows|triggers)/T[A-Z\d]{2,16}(?:/\w{2,24}){1,2}|webhooks/\d{6,24}|IncomingWebhook)/([\w-]{16,})`;
/** The end line may have been cut off. In JSON, the line breaks are escaped. */
const PRIVATE_KEY = String.raw`PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]){1,4}(?:[\w-]{1,20}: [^\n\\]{1,80}(?:\s|\\[rn]){1,4}){0,3}([A-Za-z\d+/]{16}(?:[A-Za-z\d+/=\r\n\\]| {1,16}(?=[A-Za-z\d+/=]{16})){0,16384}[A-Za-z\d+/=](?<!\\[rn]))`;
const TOKEN = new RegExp(`${PREFIXED}|${TELEGRAM}|${WEBHOOK}|${PRIVATE_KEY}`, "g");
/** A quick first test. */
const HINT = /[\w+-]{16}|KEY-/;

/** A name such as `sk-learn-compatible-estimator` has neither digits nor capitals, and `sk-XXXX…` is an example. */
const isGenerated = (token: string): boolean =>
  /[\dA-Z]/.test(token.slice(4)) && !/x{8}|X{8}|(?:your|YOUR)[_-]/.test(token);

/** The start and the end of each such credential, in order. */
export function tokenSpans(text: string): [start: number, end: number][] {
  const spans: [number, number][] = [];
  TOKEN.lastIndex = 0;
  for (let match = HINT.test(text) && TOKEN.exec(text); match; match = TOKEN.exec(text)) {
    const token = match[1] ?? match[2] ?? match[0];
    if (token !== match[0] || isGenerated(token)) spans.push([TOKEN.lastIndex - token.length, TOKEN.lastIndex]);
  }
  return spans;
}

const COMMAND_WORD = /(?<![^\s"'=,:(])[A-Za-z\d][\w!@#$%^&*+-]{7,255}(?![^\s"'=,;)])/g;

/** Words in camel case have long runs of small letters, and a generator's output changes its kind of character often. */
function isKeyOrPassword(word: string): boolean {
  // The hashes of git and of SHA-256 are longer.
  if (/^[\da-f]{32}$/.test(word)) return true;
  if (!/[a-z]/.test(word) || !/[A-Z]/.test(word) || !/\d/.test(word)) return false;
  // `Sheet1!A1` is a cell of a spreadsheet.
  if (/![A-Z]{1,2}\d+$/.test(word)) return false;
  if (/[!#^*&]|[@$%](?!\d+$|[A-Z_]+\b|[\dA-F]{2})/.test(word)) return true;
  const inWords = word.match(/[A-Z]?[a-z]{3,}|[A-Z]{4,}|\d{4,}|[_-]/g)?.join("").length ?? 0;
  return word.length >= 20 && inWords < word.length * 0.6;
}

/**
 * The words of a command line that look like a key or a strong password. Any program may take one under any flag or none. Other
 * texts are not searched this way, since their ids and encoded data look the same, and a replay needs those.
 */
export function suspectWords(line: string): string[] {
  const inUrls = (line.match(/:\/\/[^\s"'?#]+/g) ?? []).flatMap((url) =>
    url.split("/").filter((part) => /^[\w-]+$/.test(part)),
  );
  return [...(line.match(COMMAND_WORD) ?? []), ...inUrls].filter(isKeyOrPassword);
}
