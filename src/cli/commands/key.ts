import { existsSync } from "node:fs";
import { SkillcellError } from "../../contract/errors.js";
import { type KnownKey, knownKeys } from "../../packages/signing/trust.js";
import type { Command, Invocation } from "../command.js";
import { ASKS_NOTHING } from "../install/flags.js";
import { table } from "../terminal.js";

interface Flags {
  algorithm?: string;
  passphrase?: boolean;
  name?: string;
  for?: string[];
}

const keys = () => import("../../packages/signing/keys.js");
const scopeOf = ({ skills }: KnownKey) => (skills.includes("*") ? "every skill" : skills.join(", "));
const patternsOf = (flags: Flags) => flags.for?.flatMap((list) => list.split(/\s*,\s*/));
const labelOf = ({ name, id }: KnownKey) => `\`${name}\` (${id.slice(0, 16)})`;

async function newPassphrase(invocation: Invocation<Flags>): Promise<string> {
  const { passphraseOf } = await import("../install/shipping.js");
  const first = await passphraseOf(invocation, "A passphrase for the key?");
  if (first && first === (await passphraseOf(invocation, "The same again?"))) return first;
  throw new SkillcellError("usage", first ? "The two passphrases differ." : "No passphrase was given.", {
    hint: "Type it at a terminal, or put it in `SKILLCELL_KEY_PASSPHRASE`.",
  });
}

const ACTIONS: Record<"generate" | "trust" | "revoke" | "list", Command<Flags>["run"]> = {
  async generate(invocation) {
    const {
      host,
      flags,
      args: [name = ""],
    } = invocation;
    const { generateKey, keyFile } = await keys();
    const passphrase = flags.passphrase ? await newPassphrase(invocation) : undefined;
    const key = generateKey(host.home, name, flags.algorithm ?? "ed25519", patternsOf(flags) ?? ["*"], passphrase);
    const [privateKey, publicKey] = [keyFile(host.home, name, "pem"), keyFile(host.home, name, "pub")];
    const text = `Made the key ${labelOf(key)}, trusted here for ${scopeOf(key)}.\nKeep private: ${privateKey}\nHand out: ${publicKey}`;
    return { data: { ok: true, ...key, privateKey, publicKey }, text };
  },
  async trust({ host, flags, args: [typed = ""] }) {
    const key = (await keys()).trustKey(host.home, typed, flags.name, patternsOf(flags));
    return { data: { ok: true, ...key }, text: `Trusted ${labelOf(key)} for ${scopeOf(key)}.` };
  },
  async revoke({ host, args: [typed = ""] }) {
    const key = (await keys()).revokeKey(host.home, typed);
    return {
      data: { ok: true, ...key },
      text: `Revoked ${labelOf(key)}. The skills that it signed stop at their next call.`,
    };
  },
  async list({ host }) {
    const { keyFile } = await keys();
    const known = knownKeys(host.home).map((key) => ({
      ...key,
      isOwn: existsSync(keyFile(host.home, key.name, "pem")),
    }));
    const rows = known.map((key) => [
      key.name,
      key.id.slice(0, 16),
      key.isRevoked ? "revoked" : "trusted",
      key.isOwn ? "yes" : "no",
      scopeOf(key),
    ]);
    return {
      data: { keys: known },
      text: rows.length > 0 ? table([["NAME", "ID", "STATE", "OWN", "FOR"], ...rows]) : "There are no keys.",
    };
  },
};

const FOR = {
  usage: "--for <pattern>",
  help: "Trust the key only for skills with such names, like `acme-*`.",
  repeats: true,
} as const;

export const keyCommands: Command<Flags>[] = [
  {
    name: "key generate",
    args: "<name>",
    summary: "Make a signing key, and trust it in this home.",
    flags: [
      { usage: "--algorithm <kind>", help: "`ed25519` (the default) or `p256`." },
      { usage: "--passphrase", help: "Lock the key with a passphrase, typed or in `SKILLCELL_KEY_PASSPHRASE`." },
      FOR,
      ASKS_NOTHING,
    ],
    run: ACTIONS.generate,
  },
  {
    name: "key trust",
    args: "<key>",
    summary: "Trust a public key, given by its file, its id, or its name here.",
    flags: [{ usage: "--name <name>", help: "What to call the key. By default, its file's name." }, FOR, ASKS_NOTHING],
    run: ACTIONS.trust,
  },
  {
    name: "key revoke",
    args: "<key>",
    summary: "Stop every skill that a key has signed, for good.",
    flags: [ASKS_NOTHING],
    run: ACTIONS.revoke,
  },
  { name: "key list", summary: "List the trusted and the revoked keys.", flags: [], run: ACTIONS.list },
];
