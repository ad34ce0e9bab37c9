import { basename, join, posix, relative } from "node:path";
import { type Action, entryPoints, type Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { hashFile } from "../disk/files.js";
import type { Fingerprints } from "../disk/fingerprints.js";
import { toPosix } from "../disk/paths.js";
import { execActionOf, scriptsOf } from "../manifest/script-skill.js";
import { approvalKeyOf, locationOf } from "../manifest/skill-files.js";
import { checkProvenance } from "../packages/provenance.js";
import { checkSigners, type Signer, signersNeeded } from "../packages/signing/signers.js";
import { digestOf, type Snapshot, takeSnapshot } from "../packages/snapshot.js";
import { changedError } from "../packages/verified-file.js";
import type { Approval, Approvals } from "../policy/approvals.js";
import type { Config } from "../policy/config.js";
import type { Facilities, Subject } from "../runners/runner.js";
import { runnerFor } from "../runners/runners.js";

/** A skill whose files have been hashed. Approval and bundling use these hashes, whatever happens on disk afterwards. */
export interface VerifiedSkill {
  readonly skill: Skill;
  readonly snapshot: Snapshot;
  /** The hashes of the project's files that the skill imports from outside its own folder, by path. */
  readonly borrowed: Subject["borrowed"];
  /** The packages that each entry point's files declare. */
  readonly implied: Map<Action, string[]>;
  /** The code that a script skill ships. Any other skill has none. */
  readonly scripts: string[];
  /** The entry point under which `exec` runs a command. */
  readonly exec: Action;
  /** The digest, with the borrowed files mixed in. */
  readonly identity: string;
  /** The publisher that this home fetched the skill from, with the borrowed files mixed in. */
  readonly origin: string | undefined;
  readonly signers: Signer[];
  readonly approval: Approval | undefined;
}

export type Verifier = Facilities & { approvals: Approvals };

/** A skill whose files are not here: a worker's skill, or a workflow that a durable run stored. It counts as unsigned. */
export function withoutFiles(
  skill: Skill,
  digest: string,
  known: Pick<VerifiedSkill, "identity"> & Partial<Pick<VerifiedSkill, "origin" | "approval">>,
): VerifiedSkill {
  return {
    skill,
    snapshot: { digest, files: new Map(), caches: [] },
    borrowed: {},
    implied: new Map(),
    scripts: [],
    exec: execActionOf(skill, []),
    identity: known.identity,
    origin: known.origin,
    signers: [],
    approval: known.approval,
  };
}

/** A workflow in a file of its own is hashed alone. It runs nothing of its folder, which may be the whole workspace. */
function snapshotOf({ contentCache }: Verifier, skill: Skill, fingerprints: Fingerprints): Snapshot {
  const location = locationOf(skill);
  const isInPackage = () => skill.installation || fingerprints.add(join(skill.path, "signature.sig"));
  if (
    location === skill.path ||
    isInPackage() ||
    entryPoints(skill.contract).some(({ body }) => body.kind !== "workflow")
  )
    return takeSnapshot(skill.path, Object.keys(skill.sources), fingerprints, contentCache, [
      skill.installation?.digest,
      skill.installation?.replacedDigest,
    ]);
  const files = new Map(fingerprints.add(location) ? [[basename(location), hashFile(location)]] : []);
  return { digest: digestOf(files), files, caches: [] };
}

/** Hashes a skill's files, checks them against its lock entry and signatures, and reads its approval. It runs no skill code. */
export async function verifySkill(host: Verifier, skill: Skill, fingerprints: Fingerprints): Promise<VerifiedSkill> {
  const { name, version } = skill.contract;
  // A worker verifies its own files, so here its skill is known only by name and version.
  if (skill.scope === "worker") return withoutFiles(skill, skill.digest ?? "", { identity: `${name}@${version}` });
  const snapshot = snapshotOf(host, skill, fingerprints);
  for (const [file, hash] of Object.entries(skill.sources))
    if (snapshot.files.get(file) !== hash) throw changedError(join(skill.path, file));
  const { sidecar } = skill;
  if (sidecar && (fingerprints.add(sidecar.path) && hashFile(sidecar.path)) !== sidecar.hash)
    throw changedError(sidecar.path);
  const signers = await checkProvenance(host.home, skill, snapshot, fingerprints);

  const borrowed: VerifiedSkill["borrowed"] = {};
  const implied: VerifiedSkill["implied"] = new Map();
  for (const action of entryPoints(skill.contract)) {
    const runner = await runnerFor(action.body.kind);
    implied.set(action, (await runner.findDependencies?.({ skill, action, snapshot }, host)) ?? []);
    Object.assign(borrowed, await runner.findBorrowed?.({ skill, action, snapshot }, host));
  }
  const scripts = scriptsOf(skill, snapshot.files.keys());
  const exec = execActionOf(skill, scripts);
  const declared = scripts.length > 0 && (await import("../runners/exec/packages.js")).declaredPackages;
  implied.set(exec, declared ? await declared({ skill, action: exec, snapshot }, host) : [...implied.values()].flat());
  const extra = Object.entries(borrowed);
  for (const [path] of extra) fingerprints.add(path);
  return {
    skill,
    snapshot,
    borrowed,
    implied,
    scripts,
    exec,
    identity: extra.length === 0 ? snapshot.digest : digestOf([...snapshot.files, ...extra]),
    origin: skill.installation?.origin && `${skill.installation.origin}${extra.length > 0 ? digestOf(extra) : ""}`,
    signers,
    approval: host.approvals.get(approvalKeyOf(skill), fingerprints, skill.installation !== undefined),
  };
}

function isPartOf(whole: VerifiedSkill, { skill, snapshot }: VerifiedSkill): boolean {
  const folder = toPosix(relative(whole.skill.path, skill.path));
  const isHeld = ([name, hash]: [string, string]) => whole.snapshot.files.get(posix.join(folder, name)) === hash;
  return snapshot.files.size > 0 && [...snapshot.files].every(isHeld);
}

/** Applies `requireSignature`. A skill among its caller's own files is covered by the signatures that let the caller run. */
export function checkTrusted({ config }: { config: Config }, verified: VerifiedSkill, caller?: VerifiedSkill): void {
  const { skill, signers } = verified;
  const needed = skill.scope === "worker" ? 0 : signersNeeded(skill.scope, config.policy.requireSignature);
  if (needed > 0 && skill.sidecar?.hash) {
    throw new SkillcellError(
      "untrusted",
      `The contract \`${skill.sidecar.path}\` is not signed, and all that runs here must be.`,
      { hint: "Delete it, or put it in a copy of the skill and sign that." },
    );
  }
  const isCovered = needed > 0 && caller?.skill.scope === skill.scope && isPartOf(caller, verified);
  checkSigners(skill.contract.name, signers, isCovered ? 0 : needed);
}
