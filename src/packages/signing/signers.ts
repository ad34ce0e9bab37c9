import type { Contract } from "../../contract/contract.js";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import type { Scope } from "../../contract/scope.js";
import { type Envelope, openEnvelope } from "./envelope.js";
import { knownKey, maySign } from "./trust.js";

export interface Signer {
  id: string;
  /** What the user calls the key. */
  name?: string;
  /** `out of scope` is a trusted key that is bound to other names. Only `trusted` counts as signed. */
  state: "trusted" | "unknown" | "out of scope" | "revoked";
}

export function mismatch(name: string, reason: string): SkillcellError {
  return new SkillcellError("integrity", `The signature of \`${name}\` does not hold: ${reason}.`, {
    hint: "If the skill is yours, sign it again or delete its `signature.sig`. Otherwise get it again from its author.",
  });
}

/** Opens an envelope, and checks that it names this skill. The caller must still compare the digest. */
export function envelopeFor(bytes: Buffer, contract: Contract, names: string[]): Envelope {
  let envelope: Envelope;
  try {
    envelope = openEnvelope(bytes);
  } catch (error) {
    if (error instanceof SkillcellError) throw error;
    throw mismatch(contract.name, error instanceof SyntaxError ? "it is not JSON" : messageOf(error));
  }
  const { name, version } = envelope.statement;
  // A probed npm package may report a name and version other than those in its `package.json`.
  const isSame = contract.package
    ? name === contract.package.name
    : names.includes(name) && version === contract.version;
  if (!isSame) throw mismatch(contract.name, `it was made for \`${name}\` ${version}`);
  return envelope;
}

export function signersOf(home: string, { statement, signatures }: Envelope): Signer[] {
  return signatures.map(({ keyid: id }) => {
    const key = knownKey(home, id);
    if (!key) return { id, state: "unknown" };
    return {
      id,
      name: key.name,
      state: key.isRevoked ? "revoked" : maySign(key, statement.name) ? "trusted" : "out of scope",
    };
  });
}

export function signersInWords(signers: Signer[]): string {
  const words = signers.map(({ id, name, state }) => `${name ?? "key"} ${id.slice(0, 16)} (${state})`);
  return words.join(", ") || "unsigned";
}

/** How many different trusted keys must have signed a skill for it to be installed or called in a scope. */
export function signersNeeded(scope: Scope, requireSignature: boolean): number {
  return scope === "system" ? 2 : Number(requireSignature && scope !== "bundled");
}

export function checkSigners(name: string, signers: Signer[], needed: number): void {
  const revoked = signers.find(({ state }) => state === "revoked");
  if (revoked) {
    throw new SkillcellError("untrusted", `\`${name}\` is signed by the revoked key \`${revoked.name}\`.`, {
      hint: "Update it to a version that this key did not sign, or remove it.",
      details: { signers },
    });
  }
  if (needed === 0 || signers.filter(({ state }) => state === "trusted").length >= needed) return;
  const rule =
    needed > 1 ? "The `system` scope needs two different trusted signers" : "The policy requires a trusted signature";
  const state = signers.length > 0 ? `signed by ${signersInWords(signers)}` : "unsigned";
  throw new SkillcellError("untrusted", `${rule}, and \`${name}\` is ${state}.`, {
    hint: "Trust a signer's public key with `skillcell key trust <file>`, or sign the skill with `skillcell sign`.",
    details: { signers },
  });
}
