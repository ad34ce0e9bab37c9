import { createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import { SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { decodeText, sha256 } from "../../disk/files.js";

/*
 * `signature.sig` is a DSSE envelope (Dead Simple Signing Envelope) around a skill's name, version and digest. This
 * file checks the cryptography, `signers.ts` decides whom to trust, and `trust.ts` stores the user's known keys.
 */

const PAYLOAD_TYPE = "application/vnd.skillcell.skill.v1+json";
const NEWER_TYPE = /^application\/vnd\.skillcell\.skill\.v(?:[2-9]|[1-9]\d+)\+json$/;
const MAX_SIGNATURES = 32;

/** What a signature vouches for. */
export interface Statement {
  name: string;
  version: string;
  digest: string;
}

/** A DSSE signature, plus the public key, so that the signature can be checked even if its signer is unknown. */
interface Signature {
  keyid: string;
  sig: string;
  publicKey: string;
}

export interface Envelope {
  statement: Statement;
  payload: Buffer;
  /** One for each key. */
  signatures: Signature[];
}

/** The hash to sign with: SHA-256 for P-256, and none for Ed25519. Throws for any other kind of key. */
function hashFor({ asymmetricKeyType: type, asymmetricKeyDetails: details }: KeyObject): string | null {
  if (type === "ed25519") return null;
  if (type === "ec" && details?.namedCurve === "prime256v1") return "sha256";
  throw new Error("the key is neither Ed25519 nor ECDSA P-256");
}

/**
 * The key passes through JWK first, because an elliptic-curve point has several encodings and a key must have one id.
 */
export function publicKeyOf(key: KeyObject): { id: string; publicKey: string } {
  hashFor(key);
  const jwk = (key.type === "public" ? key : createPublicKey(key)).export({ format: "jwk" });
  const der = createPublicKey({ key: jwk, format: "jwk" }).export({ type: "spki", format: "der" });
  return { id: sha256(der), publicKey: der.toString("base64") };
}

/** DSSE's pre-authentication encoding. */
function signedBytes(payload: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `), payload]);
}

/** Parses an envelope. Throws, with the reason, unless every signature in it is valid. */
export function openEnvelope(bytes: Buffer): Envelope {
  const { payloadType, payload: encoded, signatures } = JSON.parse(decodeText(bytes)) ?? {};
  if (typeof payloadType === "string" && NEWER_TYPE.test(payloadType))
    throw new SkillcellError("incompatible", "A newer Skillcell signed this skill.", { hint: "Upgrade Skillcell." });
  const isEnvelope = payloadType === PAYLOAD_TYPE && typeof encoded === "string" && Array.isArray(signatures);
  if (!isEnvelope || signatures.length === 0 || signatures.length > MAX_SIGNATURES)
    throw new Error("it is not a signed envelope of a skill");
  const payload = Buffer.from(encoded, "base64");
  const checked = new Map<string, Signature>();
  for (const each of signatures) {
    if (!isRecord(each) || typeof each.sig !== "string" || typeof each.publicKey !== "string")
      throw new Error("a signature in it lacks `sig` or `publicKey`");
    const key = createPublicKey({ key: Buffer.from(each.publicKey, "base64"), type: "spki", format: "der" });
    if (!verify(hashFor(key), signedBytes(payload), key, Buffer.from(each.sig, "base64")))
      throw new Error("a signature in it was not made by its key");
    const { id, publicKey } = publicKeyOf(key);
    checked.set(id, { keyid: id, sig: each.sig, publicKey });
  }
  return { statement: { ...JSON.parse(String(payload)) }, payload, signatures: [...checked.values()] };
}

/** Keeps the other keys' signatures of `earlier`, which must be over the same statement. */
export function signEnvelope({ name, version, digest }: Statement, key: KeyObject, earlier?: Envelope): Buffer {
  const payload = earlier?.payload ?? Buffer.from(JSON.stringify({ name, version, digest }));
  const { id, publicKey } = publicKeyOf(key);
  const own = { keyid: id, sig: sign(hashFor(key), signedBytes(payload), key).toString("base64"), publicKey };
  const signatures = [...(earlier?.signatures ?? []).filter(({ keyid }) => keyid !== id), own];
  const envelope = { payloadType: PAYLOAD_TYPE, payload: payload.toString("base64"), signatures };
  return Buffer.from(`${JSON.stringify(envelope, null, 2)}\n`);
}
