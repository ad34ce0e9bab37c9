import { SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { listOf } from "../../contract/nearest.js";
import type { Config } from "../../policy/config.js";

const MAX_RECIPIENTS = 50;
const KEYS = ["to", "cc", "bcc", "subject", "body", "html"];
/** Narrower than the standard: a `%`, a `!` or a quoted name can make a server pass a mail on to another domain. */
const ADDRESS = /^[\p{L}\p{N}_'+=-][\p{L}\p{N}_.'+=-]{0,63}@[\p{L}\p{N}][\p{L}\p{N}.-]{0,252}$/u;

export type EmailSettings = NonNullable<NonNullable<Config["services"]>["email"]>;

interface Mailbox {
  name: string;
  address: string;
}

export interface Mail extends Record<"to" | "cc" | "bcc", Mailbox[]> {
  subject: string;
  text: string | undefined;
  html: string | undefined;
}

function invalid(field: string, problem: string): never {
  throw new SkillcellError("invalid_input", `The mail's \`${field}\` ${problem}.`, { details: { field } });
}

const oneLine = (text: string): string => text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, " ").trim();

/**
 * Parses `a@example.com` or `Name <a@example.com>`. The mail library receives only the checked parts, never the
 * original text.
 */
function mailboxOf(field: string, written: unknown): Mailbox {
  const text = typeof written === "string" && written.length < 1000 ? written.trim() : "";
  const [, name = "", address = text] = /^([^<>@]*)<([^<>]*)>$/.exec(text) ?? [];
  if (!ADDRESS.test(address))
    invalid(field, `holds ${JSON.stringify(written)?.slice(0, 100)}, which is not one address`);
  return { name: oneLine(name).replace(/^"(.*)"$/, "$1"), address };
}

export function readMail(input: unknown): Mail {
  const given = isRecord(input) ? input : {};
  const unknown = Object.keys(given).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) invalid(unknown.slice(0, 100), `is not one of ${listOf(KEYS)}`);
  const text = (field: string) => {
    const value = given[field] ?? undefined;
    return value === undefined || typeof value === "string" ? value : invalid(field, "must be text");
  };
  const lists = ["to", "cc", "bcc"].map((field) => [given[field] ?? []].flat());
  if (lists.flat().length > MAX_RECIPIENTS)
    invalid("to", `may hold ${MAX_RECIPIENTS} addresses, with \`cc\` and \`bcc\``);
  const [to = [], cc = [], bcc = []] = lists.map((list, at) => list.map((each) => mailboxOf(KEYS[at] ?? "", each)));
  if (to.length === 0) invalid("to", "is missing");
  const subject = oneLine(text("subject") ?? invalid("subject", "is missing"));
  if (subject.length > 998) invalid("subject", "is longer than 998 characters");
  if ((text("body") ?? text("html")) === undefined) invalid("body", "is missing");
  return { to, cc, bcc, subject, text: text("body"), html: text("html") };
}

/** A pattern is an address, `*@example.com`, `*@*.example.com` or `*`. */
export function isListed(address: string, patterns: string[]): boolean {
  const [local, domain = ""] = address.toLowerCase().split("@");
  return patterns.some((pattern) => {
    const [who, where = "*"] = pattern.toLowerCase().split("@");
    const isThere = where === "*" || where === domain || (where.startsWith("*.") && domain.endsWith(where.slice(1)));
    return isThere && (who === "*" || who === local);
  });
}
