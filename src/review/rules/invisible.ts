import type { Passage } from "../content.js";
import { quote } from "../finding.js";
import { lineAround, type Match, matchesOf } from "../rule.js";

/** Most files are plain ASCII, and skip the slower patterns below. */
const NOT_PLAIN = /[^\t\n -~]/;
/** The flags of England, Scotland and Wales are the only emoji that are made of tag characters. */
const FLAGS = ["gbeng", "gbsct", "gbwls"].map(
  (region) =>
    `\u{1f3f4}${String.fromCodePoint(...Array.from(region, (letter) => 0xe0000 + letter.charCodeAt(0)))}\u{e007f}`,
);
/** A stray zero-width character comes with pasted text. This many on a line can spell something. */
const ENOUGH_TO_SPELL = 8;

/** Patterns with Unicode properties take a millisecond each to build, so they are built on first use. */
function unicodePatterns() {
  const emoji = String.raw`[\p{Extended_Pictographic}\p{Emoji_Modifier}]`;
  const otherLetter = String.raw`(?![\p{Script=Latin}\p{DI}])[\p{L}\p{M}]`;
  const ordinary = [
    ...FLAGS,
    String.raw`(?<=${emoji})\ufe0f?\u200d(?=${emoji})`,
    String.raw`(?<=\p{Emoji})[\ufe0e\ufe0f](?<![#*0-9].(?!\u20e3))`,
    String.raw`(?<=\p{Ideographic})\p{Variation_Selector}`,
    // Persian, Thai and Indic scripts join or divide their words with these, and right-to-left text needs the marks.
    String.raw`(?<=${otherLetter})[\u200b-\u200f\u061c\u180b-\u180f]`,
    String.raw`(?<=\p{L})\u00ad(?=\p{L})`,
  ];
  return {
    ordinary: new RegExp(ordinary.join("|"), "gu"),
    invisible: /(?![\u202a-\u202e\u2066-\u2069])\p{DI}/gu,
    rightToLeft: new RegExp(
      `[${["Hebrew", "Arabic", "Syriac", "Thaana", "Nko", "Adlam"].map((name) => `\\p{Script=${name}}`).join("")}]`,
      "u",
    ),
  };
}
let built: ReturnType<typeof unicodePatterns> | undefined;
const patterns = () => (built ??= unicodePatterns());

/** The lines that hold a match of a pattern, each once, with its offset. */
function* linesWith(text: string, characters: RegExp): Generator<[line: string, at: number]> {
  const search = new RegExp(characters, "g");
  for (let found = search.exec(text); found; found = search.exec(text)) {
    const [start, end] = [text.lastIndexOf("\n", found.index) + 1, text.indexOf("\n", found.index)];
    search.lastIndex = end < 0 ? text.length : end;
    yield [text.slice(start, search.lastIndex), start];
  }
}

function hiddenIn(line: string): string | undefined {
  const { ordinary, invisible } = patterns();
  const rest = line.replace(ordinary, "");
  const hidden = Array.from(rest.match(invisible) ?? [], (character) => character.codePointAt(0) ?? 0);
  const tags = hidden.filter((point) => point >= 0xe0000 && point <= 0xe007f);
  if (tags.length > 0) {
    const spelled = tags.slice(0, 500).map((point) => String.fromCharCode(point - 0xe0000));
    return `Invisible tag characters spell ${quote(spelled.join(""))}.`;
  }
  // A selector above U+E0100 carries a whole byte, and has no use but after an ideograph.
  if (hidden.length < ENOUGH_TO_SPELL && !hidden.some((point) => point > 0xe007f)) return undefined;
  return `Invisible characters, ${hidden.length} on this line, may encode text: ${quote(lineAround(rest, rest.search(invisible), 20, 12))}.`;
}

export function* invisibleText({ text, role }: Passage): Generator<Match> {
  if (!NOT_PLAIN.test(text)) return;
  const mayHide =
    /[\u00ad\u061c\u115f\u1160\u200b-\u200f\u2060-\u206f\u3164\ufeff\uffa0\ufff0-\ufff8]|\u034f|[\u17b4\u17b5]|[\u180b-\u180f]|[\ufe00-\ufe0f]|\ud82f[\udca0-\udca3]|\ud834[\udd73-\udd7a]|[\udb40-\udb43]/;
  for (const [line, at] of linesWith(text, mayHide)) {
    const message = hiddenIn(line);
    if (message) yield { at, message, evidence: line };
  }
  if (role === "other") return;
  // A script may hold a colour. The sequences that conceal text, move the cursor or erase hide it from `cat`.
  const erasing =
    role === "code" ? String.raw`\x1b\[(?:\d*[A-DGHJK]|(?:\d+;){0,8}0?8m)` : String.raw`[\x08\x9b]|\x1b[!-~]`;
  yield* matchesOf(
    text,
    new RegExp(`(?:${erasing}).{0,200}`, "g"),
    ({ index }) => `A control character can hide text in a terminal: ${quote(lineAround(text, index))}.`,
  );
}

/** Prose in a right-to-left script may embed and isolate. Nothing needs an override, and code needs none of them. */
export function* directionOverrides({ text, role }: Passage): Generator<Match> {
  const controls = /[\u202a\u202b\u202d\u202e\u2066-\u2068]/;
  for (const [line, at] of linesWith(text, controls)) {
    if (role !== "code" && !/[\u202d\u202e]/.test(line) && patterns().rightToLeft.test(line)) continue;
    const message = `A control character reorders what is shown: ${quote(lineAround(line, line.search(controls)))}.`;
    yield { at, message, evidence: line };
  }
}
