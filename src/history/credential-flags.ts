/*
 * Recognizes passwords in the command lines of known programs. A flag such as `-p` is a password for one program and a
 * port for the next, so its name alone says nothing.
 */

interface PasswordFlag {
  program: RegExp;
  /** Matches a flag that has its value attached. The match ends where the value starts. */
  attached?: RegExp;
  /** Matches a flag whose value is the next word. */
  separate?: RegExp;
  /** The value must match this, where the flag takes other things too. */
  value?: RegExp;
  /** Matches the words before a password that has no flag, after the program and joined by spaces. */
  after?: RegExp;
  /** Set for a program that runs another, whose flags follow. */
  isWrapper?: boolean;
}

const either = (flag: string) => ({ attached: new RegExp(`^${flag}=?(?=.)`), separate: new RegExp(`^${flag}$`) });

const FLAGS: PasswordFlag[] = [
  // A bare `-p` makes these programs ask, and the next word is a database or an archive.
  { program: /mysql[a-z_]*|mariadb[a-z-]*|7z[arz]?|(?:un)?rar/, attached: /^-h?p(?=.)/ },
  { program: /sshpass/, ...either("-p"), isWrapper: true },
  {
    program: /mongo[a-z]*|cqlsh|cypher-shell|login|twine|msoffcrypto-tool|(?:unlock|create)-keychain/,
    ...either("-p"),
  },
  { program: /(?:redis|valkey)-cli/, ...either("-a") },
  { program: /ldap[a-z]+/, ...either("-w") },
  { program: /sqlcmd|snowsql|bcp|(?:un)?zip|mosquitto_[ps]ub|ipmitool/, ...either("-P") },
  { program: /smbclient|rpcclient/, ...either("-U"), value: /%./ },
  { program: /curl/, ...either("(?:-[sSfLkvi]{0,6}[uU]|--(?:proxy-)?user)"), value: /:.|.{8}:$/ },
  // Without `=`, the value is a file of cookies.
  { program: /curl/, ...either("(?:-[sSfLkvi]{0,6}b|--cookie(?![\\w-]))"), value: /=./ },
  { program: /(?:redis|valkey)-cli/, separate: /^(?:AUTH|auth|requirepass)$/ },
  { program: /ssh-keygen/, separate: /^-[NP]$/ },
  { program: /lftp/, ...either("-u"), value: /,./ },
  { program: /nuget/, separate: /^-k$/ },
  { program: /sonar-scanner|mvn|gradlew?/, attached: /^-Dsonar\.login=(?=.)/ },
  { program: /vault/, after: /^login$/ },
  { program: /htpasswd/, after: /^(?:-\w+ )*-(?:(?=\w*n)\w*b\w*(?: -\w+)*|(?!\w*n)\w*b\w*(?: -\w+)* \S+) [^\s-]\S*$/ },
  { program: /mc/, after: /^alias set \S+ \S+ \S+$/ },
  { program: /net/, after: /^use .*\/user:\S+$/, value: /^[^/*]/ },
  { program: /rabbitmqctl/, after: /^(?:add_user|change_password) \S+$/ },
  { program: /pdftk/, separate: /^(?:input|owner|user)_pw$/ },
  { program: /sqlplus|rman|(?:exp|imp)dp/, attached: /^\w+\/(?=.)/ },
  { program: /secret/, separate: /^(?:-b|--body|--value)$/, attached: /^--from-literal=[\w.-]+=(?=.)/ },
  { program: /https?|xh/, separate: /^(?:-a|--auth)$/ },
  { program: /openssl/, separate: /^-(?:k|pass|passin|passout)$/ },
  { program: /keytool|jarsigner/, separate: /^-(?:src|dest)?(?:store|key)pass$/ },
  { program: /pdf(?:to[a-z]+|info|images|fonts|detach)/, separate: /^-[uo]pw$/ },
].map((flag) => ({ ...flag, program: new RegExp(`(?:^|/)(?:${flag.program.source})$`) }));

const NAMES = FLAGS.map(({ program }) => program.source.slice("(?:^|\\/)".length, -1)).join("|");
const PROGRAM = new RegExp(String.raw`(?<![\w.-])(?:${NAMES})(?=[ \t])`, "g");
const WORD = /(?:[ \t]|\\\n)*((?:"[^"\n]{0,2048}"|'[^'\n]{0,2048}'|\\.|[^\s"'`;&|\\])+)/y;
const MAX_WORDS = 200;
const ANY_PROGRAM = new RegExp(`(?:^|/)(?:${NAMES})$`);
/** A quick first test. */
const HINT = / -|_pw |(?:sqlplus|rman|pdp|vault|mc|mqctl|-cli) |net use /;

/** `before` has the last few words between the program and this one. */
function passwordStart(
  { separate, after, attached, value }: PasswordFlag,
  word: string,
  before: string[],
): number | undefined {
  const follows = separate?.test(before.at(-1) ?? "") || after?.test(before.join(" ").slice(0, 512));
  const start = follows && !word.startsWith("-") ? 0 : attached?.exec(word)?.[0].length;
  return start !== undefined && value?.test(word.slice(start)) !== false ? start : undefined;
}

/** For each word that holds a password, its index and where in it the password starts. */
export function passwordsAmong(words: string[]): Map<number, number> {
  const found = new Map<number, number>();
  let flags: PasswordFlag[] = [];
  let first = 0;
  for (const [at, word] of words.entries()) {
    const start = flags
      .map((flag) => passwordStart(flag, word, words.slice(Math.max(first, at - 8), at)))
      .find((each) => each !== undefined);
    const isWrapper = flags[0]?.isWrapper;
    if (start !== undefined) {
      found.set(at, start);
      if (isWrapper) flags = [];
    } else if (word.length < 256 && (flags.length === 0 || isWrapper) && ANY_PROGRAM.test(word)) {
      flags = FLAGS.filter(({ program }) => program.test(word));
      first = at + 1;
    }
  }
  return found;
}

/** The start and the end of each password in a text that may hold command lines, in order and without its quotes. */
export function passwordSpans(text: string): [start: number, end: number][] {
  const spans: [number, number][] = [];
  PROGRAM.lastIndex = 0;
  for (let program = HINT.test(text) && PROGRAM.exec(text); program; program = PROGRAM.exec(text)) {
    const words: { text: string; start: number }[] = [];
    WORD.lastIndex = program.index;
    for (let match = WORD.exec(text); match && words.length < MAX_WORDS; match = WORD.exec(text)) {
      words.push(unquoted(match[1] as string, WORD.lastIndex));
      PROGRAM.lastIndex = WORD.lastIndex;
    }
    for (const [at, offset] of passwordsAmong(words.map((word) => word.text))) {
      const word = words[at] as (typeof words)[number];
      const value = unquoted(word.text.slice(offset), word.start + word.text.length);
      spans.push([value.start, value.start + value.text.length]);
    }
  }
  return spans;
}

function unquoted(word: string, end: number): { text: string; start: number } {
  const start = end - word.length;
  return /^(["']).*\1$/.test(word) ? { text: word.slice(1, -1), start: start + 1 } : { text: word, start };
}
