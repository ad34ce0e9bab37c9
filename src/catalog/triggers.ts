import { makePattern } from "../contract/schema-validator.js";
import { withinTime } from "../contract/time-bound.js";

const PATTERN_SIGNS = /[\\^$*+?()[\]{}|]/;
/** Scripts that put no space between words. */
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;
const LETTER = /[\p{L}\p{N}]/u;
const TIME_MS = { all: 500, one: 20 };
/** A pattern that times out is retried with RE2, which runs in linear time. After this many, all the rest use RE2. */
const MAX_STALLS = 10;

/** Letter case, spacing and full-width forms make no difference. */
const folded = (text: string): string => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();

const isWordy = (character = ""): boolean => LETTER.test(character) && !UNSPACED.test(character);

function holdsPhrase(request: string, phrase: string): boolean {
  for (let at = phrase ? request.indexOf(phrase) : -1; at >= 0; at = request.indexOf(phrase, at + 1)) {
    const isJoined = (outer: number, inner: number) => isWordy(request[outer]) && isWordy(request[inner]);
    if (!isJoined(at - 1, at) && !isJoined(at + phrase.length, at + phrase.length - 1)) return true;
  }
  return false;
}

/** Compiles a trigger that looks like a regular expression. An invalid one, such as `c++`, matches only as a phrase. */
export function patternOf(trigger: string): RegExp | undefined {
  const slashed = /^\/(.+)\/[a-z]*$/s.exec(trigger)?.[1];
  if (slashed === undefined && !PATTERN_SIGNS.test(trigger)) return undefined;
  // NFKC would turn a full-width bracket into regular-expression syntax, so such characters are escaped first.
  const source = (slashed ?? trigger).replace(/[\uff01-\uff5e]/g, (each) =>
    each.normalize("NFKC").replace(/[\\^$.*+?()[\]{}|]/, "\\$&"),
  );
  try {
    const pattern = makePattern(source.normalize("NFKC"));
    return new RegExp(pattern, `${pattern.flags}i`);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** The literal prefix of every match. Searching for the prefix first avoids compiling most patterns. */
function leadOf(source = ""): string {
  const lead = source.includes("|") ? undefined : /^\^?((?:[a-zA-Z\d\p{Script=Han}](?![?*{]))*)/u.exec(source)?.[1];
  return lead?.toLowerCase() ?? "";
}

interface Compiled {
  trigger: string;
  phrase: string;
  pattern: Pick<RegExp, "test"> | undefined;
  source: string | undefined;
  lead: string;
}

/**
 * Matches many triggers against requests. A slow pattern in one skill can neither stall the match nor hide other
 * triggers.
 */
export class Triggers {
  readonly #triggers: Compiled[];

  constructor(triggers: Iterable<string>) {
    this.#triggers = Array.from(new Set(triggers), (trigger) => {
      const pattern = patternOf(trigger);
      return { trigger, phrase: folded(trigger), pattern, source: pattern?.source, lead: leadOf(pattern?.source) };
    });
  }

  /** For each request, the triggers that match it. */
  async matching(written: string[]): Promise<string[][]> {
    const requests = written.map((text) => ({ text: folded(text), found: new Set<string>() }));
    const match = ({ trigger, phrase, pattern, lead }: Compiled) => {
      for (const { text, found } of requests)
        if (holdsPhrase(text, phrase) || (text.includes(lead) && pattern?.test(text))) found.add(trigger);
    };
    let at = 0;
    const goOn = () => {
      for (let each = this.#triggers[at]; each; each = this.#triggers[++at]) match(each);
    };
    for (let stalls = 0; !withinTime(stalls ? TIME_MS.one : TIME_MS.all, goOn); stalls++) {
      const { linearPattern } = await import("../contract/linear-pattern.js");
      for (const slow of this.#triggers.slice(at, stalls < MAX_STALLS ? ++at : undefined)) {
        slow.pattern = slow.source === undefined ? undefined : linearPattern(slow.source, true);
        match(slow);
      }
      if (stalls === MAX_STALLS) break;
    }
    return requests.map(({ found }) => [...found]);
  }
}
