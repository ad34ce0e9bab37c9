import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { existsSync, linkSync, rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { messageOf, SkillcellError, systemCode } from "../../contract/errors.js";
import { MB } from "../../contract/units.js";
import { homeError, readBounded, reasonOf, writeAtomically } from "../../disk/files.js";
import { publicKeyOf } from "./envelope.js";
import { type KnownKey, knownKey, knownKeys, saveKey } from "./trust.js";

const KEY_NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.@+-]{0,63}$/u;

export function keyFile(home: string, name: string, extension: "pem" | "pub"): string {
  return join(home, "keys", `${name}.${extension}`);
}

function checkName(home: string, name: string, id?: string): void {
  if (!KEY_NAME.test(name))
    throw new SkillcellError("usage", `\`${name}\` cannot name a key.`, {
      hint: "Use up to 64 letters, digits, `-`, `_` and `.`.",
    });
  if (knownKeys(home).some((key) => key.name === name && key.id !== id))
    throw new SkillcellError("conflict", `There is already a key named \`${name}\`.`, { hint: "Choose another name." });
}

/** Generates a key pair, and trusts it. An existing key is never replaced. */
export function generateKey(
  home: string,
  name: string,
  algorithm: string,
  skills: string[],
  passphrase?: string,
): KnownKey {
  checkName(home, name);
  if (!/^(?:ed25519|(?:ecdsa-)?p-?256|ecdsa)$/i.test(algorithm))
    throw new SkillcellError("usage", `\`${algorithm}\` is not a kind of key.`, { hint: "Use `ed25519` or `p256`." });
  const { privateKey, publicKey } = /^ed/i.test(algorithm)
    ? generateKeyPairSync("ed25519")
    : generateKeyPairSync("ec", { namedCurve: "P-256" });
  const locked = passphrase ? { cipher: "aes-256-cbc", passphrase } : {};
  const file = keyFile(home, name, "pem");
  const temporary = `${file}.${process.pid}.tmp`;
  writeAtomically(temporary, privateKey.export({ type: "pkcs8", format: "pem", ...locked }));
  try {
    linkSync(temporary, file);
  } catch (error) {
    if (systemCode(error) !== "EEXIST") throw homeError(file, error);
    throw new SkillcellError("conflict", `\`${file}\` is there already.`, { hint: "Choose another name." });
  } finally {
    rmSync(temporary);
  }
  writeAtomically(keyFile(home, name, "pub"), publicKey.export({ type: "spki", format: "pem" }));
  const key = { id: publicKeyOf(publicKey).id, name, skills, isRevoked: false };
  saveKey(home, key);
  return key;
}

function readKeyFile(path: string, typed: string): Buffer {
  try {
    return readBounded(path, MB);
  } catch (error) {
    throw new SkillcellError("not_found", `\`${typed}\` is neither a key here nor a key's file: ${reasonOf(error)}.`, {
      hint: "`skillcell key list` shows the keys, and `skillcell key generate <name>` makes one.",
    });
  }
}

/** Loads a private key by its name in this home, or by the path of a PEM file. */
export async function privateKey(
  home: string,
  typed: string,
  askPassphrase: () => Promise<string | undefined>,
): Promise<KeyObject> {
  const own = keyFile(home, typed, "pem");
  const pem = readKeyFile(KEY_NAME.test(typed) && existsSync(own) ? own : resolve(typed), typed);
  const isLocked = pem.includes("ENCRYPTED");
  const passphrase = isLocked ? ((await askPassphrase()) ?? "") : undefined;
  let id: string;
  let key: KeyObject;
  try {
    key = createPrivateKey({ key: pem, passphrase });
    id = publicKeyOf(key).id;
  } catch (error) {
    if (pem.includes("BEGIN PUBLIC KEY"))
      throw new SkillcellError("usage", `\`${typed}\` is a public key, which cannot sign.`, {
        hint: "Give the key's name, or its `.pem` file.",
      });
    if (!isLocked)
      throw new SkillcellError("usage", `\`${typed}\` is not a private key to sign with: ${messageOf(error)}.`);
    throw new SkillcellError("unauthenticated", `The passphrase of the key \`${typed}\` is missing or wrong.`, {
      hint: "Type it at a terminal, or put it in `SKILLCELL_KEY_PASSPHRASE`.",
    });
  }
  if (!knownKey(home, id)?.isRevoked) return key;
  throw new SkillcellError("untrusted", `The key \`${typed}\` is revoked.`, { hint: "Sign with another key." });
}

/** Finds a key by name, by id or at least 16 digits of it, or by a public key's file. A new key is not saved here. */
function findKey(home: string, typed: string): KnownKey {
  const known = knownKeys(home).find(({ id, name }) => name === typed || (typed.length >= 16 && id.startsWith(typed)));
  if (known) return known;
  const fresh = (id: string, name: string) => knownKey(home, id) ?? { id, name, skills: ["*"], isRevoked: false };
  if (/^[0-9a-f]{64}$/.test(typed)) return fresh(typed, typed.slice(0, 16));
  const pem = readKeyFile(resolve(typed), typed);
  try {
    return fresh(publicKeyOf(createPublicKey(pem)).id, basename(typed).replace(/(?:\.(?:pub|pem))+$/, ""));
  } catch (error) {
    throw new SkillcellError("usage", `\`${typed}\` is not a public key: ${messageOf(error)}.`, {
      hint: "Give the `.pub` file that `skillcell key generate` wrote.",
    });
  }
}

export function trustKey(home: string, typed: string, name?: string, skills?: string[]): KnownKey {
  const found = findKey(home, typed);
  if (found.isRevoked)
    throw new SkillcellError("untrusted", `The key \`${found.name}\` is revoked, for good.`, {
      hint: "Ask its owner for a new one.",
    });
  const key = { ...found, name: name ?? found.name, skills: skills ?? found.skills };
  checkName(home, key.name, key.id);
  saveKey(home, key);
  return key;
}

export function revokeKey(home: string, typed: string): KnownKey {
  const key = { ...findKey(home, typed), isRevoked: true };
  saveKey(home, key);
  return key;
}
