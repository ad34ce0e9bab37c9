import type { Contract } from "../../contract/contract.js";
import { SIGNATURE_FILE } from "../snapshot.js";
import { digestOfFiles, type FileMap } from "../store/files.js";
import { envelopeFor, mismatch, type Signer, signersOf } from "./signers.js";

interface Checked {
  files: FileMap;
  digest: string;
  signers: Signer[];
}

/**
 * Checks the signature of fetched files. A repository may hold files that `pack` leaves out, so only signed ones are
 * returned.
 */
export async function checkSignature(
  home: string,
  all: FileMap,
  contract: Contract,
  warn: (message: string) => void,
): Promise<Checked> {
  const digest = digestOfFiles(all);
  const signature = all.get(SIGNATURE_FILE);
  if (!signature) return { files: all, digest, signers: [] };
  const envelope = envelopeFor(signature.bytes, contract, [contract.name]);
  const signers = signersOf(home, envelope);
  if (envelope.statement.digest === digest) return { files: all, digest, signers };
  const { findSigned } = await import("../publishing/shipped.js");
  const signed = findSigned(all, (some) => digestOfFiles(some) === envelope.statement.digest);
  if (!signed) throw mismatch(contract.name, "its files are not those that were signed");
  const { files, leftOut } = signed;
  for (const path of leftOut) warn(`\`${path}\` is left out: the signature of \`${contract.name}\` does not cover it.`);
  return { files, digest: envelope.statement.digest, signers };
}
