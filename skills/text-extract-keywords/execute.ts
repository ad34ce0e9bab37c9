import { ALSO_WORDS, TECHNOLOGIES } from "./technologies.js";

const NAMES = new Map(TECHNOLOGIES.flatMap((all) => all.map((spelling) => [spelling.toLowerCase(), all[0] ?? ""])));
const LONGEST_FIRST = [...NAMES.keys()].sort((one, other) => other.length - one.length);
const CHOICES = LONGEST_FIRST.map((spelling) => spelling.replace(/[.+]/g, "\\$&").replaceAll(" ", "\\s{1,4}"));
/** Only Latin letters join a word: Chinese and Japanese put no space around a name. A dot before it makes a file type. */
const MENTION = new RegExp(`(?<![a-z\\dà-ÿ.])(?:${CHOICES.join("|")})(?![a-zà-ÿ#]|\\d{1,9}[a-z])`, "gi");
const WORDS = new Set([...ALSO_WORDS].map((word) => word.toLowerCase()));
const URLS = /\bhttps?:\/\/[^\s)>"\]]*/g;
const SENTENCE_START = /(?:^|[.!?:\n])[\s#>*_[-]*$/;
const OBJECT_OF_VERB = /^ (?:to|into|back|ahead|through|over|the|an?|your|our|it|this|yourself)\b/i;

/** "Go to the settings" and "Express your needs" name no technology. */
function isVerb(text: string, start: number, end: number): boolean {
  const before = text.slice(Math.max(0, start - 16), start);
  return SENTENCE_START.test(before) && OBJECT_OF_VERB.test(text.slice(end, end + 16));
}

export function execute({ content }: { content: string }): { keywords: string[] } {
  const text = content.replaceAll("\r\n", "\n").replace(URLS, " ");
  const keywords = new Set<string>();
  for (const { 0: written, index } of text.matchAll(MENTION)) {
    const spelling = written.toLowerCase().replace(/\s+/g, " ");
    if (WORDS.has(spelling) && (!ALSO_WORDS.has(written) || isVerb(text, index, index + written.length))) continue;
    keywords.add(NAMES.get(spelling) ?? written);
  }
  return { keywords: [...keywords] };
}
