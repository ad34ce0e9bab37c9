import { declaresJail, entryPoints } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { checkSigners, signersInWords, signersNeeded } from "../packages/signing/signers.js";
import { knownKey, maySign } from "../packages/signing/trust.js";
import { lineageOf, type Source } from "../packages/sources/source.js";
import { checkEngines } from "../runtime/index.js";
import type { Candidate } from "./candidates.js";
import { fromSource } from "./fetch-locked.js";
import type { Installer } from "./installer.js";
import { checkPackagesAllowed, youngPackage } from "./server-packages.js";
import { ageProblem, checkSourceAllowed, minimumAgeOf } from "./source-policy.js";

const sourcesOf = ({ resolved, includes = [] }: LockEntry): Source[] => [resolved, ...includes];

/**
 * Returns why a version is too young for the policy, if it is. A version that this home has installed here before is
 * not checked again, so that a restore or a rollback needs no network.
 */
export async function tooYoung(installer: Installer, candidate: Candidate): Promise<SkillcellError | undefined> {
  const { name, entry } = candidate;
  if (entry.resolved.server) return youngPackage(installer, candidate);
  const { policy } = installer.setup.config;
  const minimum = Math.max(...sourcesOf(entry).map((source) => minimumAgeOf(policy, source, installer.layout.base)));
  if (minimum === 0) return undefined;
  const installed = installer.state.ledger.get(name);
  const known = [installed?.entry, installed?.canary?.entry, ...(installed?.history ?? [])];
  if (known.some((each) => each?.digest === entry.digest)) return undefined;
  // Anyone can edit a lock file, so the time comes from the source, together with the bytes that it vouches for.
  const fetched = candidate.releasedAt ? candidate : await fromSource(installer, name, entry);
  return ageProblem(`\`${name}\` ${entry.version}`, await fetched.releasedAt?.(), minimum);
}

/** Checks a version's source, age, signers and engines. Every command that installs or runs a fetched version calls this. */
export async function checkAdmissible(installer: Installer, candidate: Candidate): Promise<void> {
  const { setup, layout, dialogue } = installer;
  const { name, signers, contract, entry } = candidate;
  for (const source of sourcesOf(entry)) checkSourceAllowed(setup.config.policy, source, layout.base);
  checkPackagesAllowed(installer, candidate);
  const problem = await tooYoung(installer, candidate);
  if (problem) throw problem;
  checkSigners(name, signers, signersNeeded(layout.scope, setup.config.policy.requireSignature));
  const warnings = new Set<string | undefined>();
  for (const action of entryPoints(contract)) warnings.add(await checkEngines(action, declaresJail(action)));
  for (const warning of warnings) if (warning) dialogue.warn(`\`${name}\`: ${warning}`);
}

export function checkSameSource({ name, entry }: Candidate, before: LockEntry): void {
  if (lineageOf(before.resolved) === lineageOf(entry.resolved)) return;
  const origin = ({ source, resolved: { path } }: LockEntry) => `\`${source}\`${path ? ` (${path})` : ""}`;
  throw new SkillcellError(
    "conflict",
    `\`${name}\` is installed from ${origin(before)}, and this one is from ${origin(entry)}.`,
    {
      hint: `Keep both with \`--as <name>\`, or run \`skillcell remove ${name}\` first.`,
      details: { installed: before.source, offered: entry.source },
    },
  );
}

/**
 * Refuses an update that loses its signature, because whoever takes over a source could publish unsigned or with a new
 * key.
 */
export function checkStillSigned({ host, options }: Installer, { name, signers }: Candidate, before: LockEntry): void {
  const had = before.signers ?? [];
  const wasTrusted = had.some((id) => {
    const key = knownKey(host.home, id);
    return key && maySign(key, before.name ?? name);
  });
  const isLost = wasTrusted
    ? !signers.some(({ state }) => state === "trusted")
    : had.length > 0 && signers.length === 0;
  if (!isLost || options.allowUnsigned) return;
  const now = signers.length > 0 ? `signed only by ${signersInWords(signers)}` : "unsigned";
  throw new SkillcellError("untrusted", `\`${name}\` ${before.version} was signed, and the new version is ${now}.`, {
    hint: "Ask its author why. Then trust their new key, or add `--allow-unsigned`.",
    details: { signers },
  });
}
