import type { KeyObject } from "node:crypto";
import type { Contract } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { type Envelope, signEnvelope } from "../signing/envelope.js";
import { envelopeFor, mismatch, signersOf } from "../signing/signers.js";
import { SIGNATURE_FILE } from "../snapshot.js";
import { contractOf, missingEntries, readingOf } from "../sources/discover.js";
import { digestOfFiles } from "../store/files.js";
import { readShipped, type Shipped } from "./shipped.js";

/** A skill as it would be shipped. */
export interface SkillPackage extends Shipped {
  contract: Contract;
  digest: string;
}

export async function readPackage(folder: string, warn: (message: string) => void): Promise<SkillPackage> {
  const shipped = await readShipped(folder, warn);
  const contract = contractOf(await readingOf(folder, shipped.files), folder);
  const [missing] = missingEntries(contract, shipped.files);
  if (missing === undefined) return { ...shipped, contract, digest: digestOfFiles(shipped.files) };
  throw new SkillcellError("invalid_manifest", `The entry \`${missing}\` is not among the files to ship.`, {
    hint: "Build it first, and see that `.npmignore` does not name it.",
  });
}

/** Returns `undefined` for an unsigned package. Throws if the files changed after they were signed. */
export function envelopeOf({ files, contract, digest }: SkillPackage): Envelope | undefined {
  const bytes = files.get(SIGNATURE_FILE)?.bytes;
  const envelope = bytes && envelopeFor(bytes, contract, [contract.name]);
  if (!envelope || envelope.statement.digest === digest) return envelope;
  throw mismatch(contract.name, "its files are not those that were signed");
}

/**
 * Signs the package, and returns the new `signature.sig`. Earlier signatures stay if they are valid and not revoked.
 */
export function signPackage(
  home: string,
  skillPackage: SkillPackage,
  key: KeyObject,
  warn: (message: string) => void,
): Buffer {
  let earlier: Envelope | undefined;
  try {
    earlier = envelopeOf(skillPackage);
  } catch (error) {
    if (!(error instanceof SkillcellError) || error.code !== "integrity") throw error;
    warn("The earlier signatures were made for other files, and are dropped.");
  }
  const revoked = earlier ? signersOf(home, earlier).filter(({ state }) => state === "revoked") : [];
  for (const { name } of revoked) warn(`The signature of the revoked key \`${name}\` is dropped.`);
  const signatures = earlier?.signatures.filter(({ keyid }) => !revoked.some(({ id }) => id === keyid)) ?? [];
  const { name, version } = skillPackage.contract;
  const bytes = signEnvelope(
    { name, version, digest: skillPackage.digest },
    key,
    earlier && { ...earlier, signatures },
  );
  skillPackage.files.set(SIGNATURE_FILE, { bytes, isExecutable: false });
  return bytes;
}
