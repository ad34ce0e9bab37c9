import { basename, join, posix, relative } from "node:path";
import { actionOf, type Resolved } from "../catalog/catalog.js";
import type { Cancellation } from "../contract/cancellation.js";
import { type Action, entryPoints, qualifiedName, type Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { isPathReference } from "../contract/reference.js";
import type { Validator } from "../contract/schema-validator.js";
import { hashFile } from "../disk/files.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { toPosix } from "../disk/paths.js";
import { execActionOf, scriptsOf } from "../manifest/script-skill.js";
import { approvalKeyOf, locationOf, pathFrom } from "../manifest/skill-files.js";
import { checkProvenance } from "../packages/provenance.js";
import { checkSigners, type Signer, signersNeeded } from "../packages/signing/signers.js";
import { digestOf, type Snapshot, takeSnapshot } from "../packages/snapshot.js";
import { changedError } from "../packages/verified-file.js";
import type { Approval } from "../policy/approvals.js";
import type { Program, Subject } from "../runners/runner.js";
import { runnerFor } from "../runners/runners.js";
import type { Authority } from "../runtime/authorize.js";
import type { Host, Setup } from "../runtime/host.js";

const MAX_RESOLUTIONS = 4096;

/** A skill whose files are known. */
export interface Verified {
  skill: Skill;
  snapshot: Snapshot;
  borrowed: Subject["borrowed"];
  /** The packages that each entry point's files ask for. */
  implied: Map<Action, string[]>;
  /** The code that a script skill ships. Any other skill has none. */
  scripts: string[];
  /** What `exec` runs a command under. */
  exec: Action;
  /** The digest, with the borrowed files mixed in. */
  identity: string;
  /** The publisher that this home fetched it from, with the borrowed files mixed in. */
  origin: string | undefined;
  signers: Signer[];
  approval: Approval | undefined;
}

/** One entry point, and the work on it that later calls can reuse. */
export interface Target {
  name: string;
  action: Action;
  checkInput?: Validator;
  checkOutput?: Validator;
  /** For a call with no options and no parent. */
  authority?: Authority;
  program?: Program;
  /** A prompt's commands and its handler. */
  parts?: Resolution[];
  preparing?: { program: Promise<Program>; cancellation: Cancellation; waiting: number };
}

/** What a reference means, for as long as none of the files behind it change. */
export interface Resolution extends Resolved {
  fingerprints: Fingerprints;
  /** Absent for a path. */
  catalogState?: object;
  verified?: Verified;
  verifying?: Promise<Verified>;
  target?: Target;
  /** The same skill, with `exec` as its target. */
  exec?: Resolution;
}

function isCurrent({ verifying, catalogState, fingerprints }: Resolution, { catalog }: Setup): boolean {
  return verifying !== undefined && (!catalogState || catalogState === catalog.state) && fingerprints.unchanged();
}

/** Calls that arrive together share one resolution, and so one verification and one bundle. */
export function resolve(
  host: Host,
  setup: Setup,
  reference: string,
  from?: Pick<Skill, "scope" | "path" | "installation">,
): Resolution | Promise<Resolution> {
  const { resolutions, catalog } = setup;
  const key = from ? `${from.scope}\0${from.path}\0${from.installation?.installPath}\0${reference}` : reference;
  const known = resolutions.get(key);
  if (known && (known instanceof Promise || isCurrent(known, setup))) return known;
  if (resolutions.size >= MAX_RESOLUTIONS) resolutions.clear();
  const fingerprints = new Fingerprints();
  const isPath = isPathReference(reference);
  // The path may be a link, and may come to lead elsewhere.
  if (isPath) fingerprints.add(pathFrom(from ?? { path: host.workspace }, reference.replace(/:[^:/\\]+$/, "")));
  const resolving = catalog
    .resolve(reference, from)
    .finally(() => resolutions.delete(key))
    .then((resolved) => {
      const resolution = { ...resolved, fingerprints, catalogState: isPath ? undefined : (catalog.state ?? {}) };
      resolutions.set(key, resolution);
      return resolution;
    });
  resolutions.set(key, resolving);
  return resolving;
}

export function targetOf(resolution: Resolution): Target {
  if (resolution.target) return resolution.target;
  const action = actionOf(resolution);
  resolution.target = { name: qualifiedName(resolution.skill.contract, action), action };
  return resolution.target;
}

function isPartOf(whole: Verified, { skill, snapshot }: Verified): boolean {
  const folder = toPosix(relative(whole.skill.path, skill.path));
  const isHeld = ([name, hash]: [string, string]) => whole.snapshot.files.get(posix.join(folder, name)) === hash;
  return snapshot.files.size > 0 && [...snapshot.files].every(isHeld);
}

/** A skill among its caller's own files is covered by the signatures that let the caller run. */
export function checkTrusted({ config }: Setup, verified: Verified, caller?: Verified): void {
  const { skill, signers } = verified;
  const needed = skill.scope === "worker" ? 0 : signersNeeded(skill.scope, config.policy.requireSignature);
  if (needed > 0 && skill.sidecar?.hash) {
    throw new SkillcellError(
      "untrusted",
      `The contract \`${skill.sidecar.path}\` is not signed, and all that runs here must be.`,
      {
        hint: "Delete it, or put it in a copy of the skill and sign that.",
      },
    );
  }
  const isCovered = needed > 0 && caller?.skill.scope === skill.scope && isPartOf(caller, verified);
  checkSigners(skill.contract.name, signers, isCovered ? 0 : needed);
}

/** Fixes which bytes the skill is. Approval and bundling both go by these, whatever happens on disk afterwards. */
export function verify(host: Host, resolution: Resolution): Verified | Promise<Verified> {
  if (resolution.verified) return resolution.verified;
  resolution.verifying ??= examine(host, resolution).catch((error: unknown) => {
    resolution.verifying = undefined;
    throw error;
  });
  return resolution.verifying;
}

/** A workflow in a file of its own runs nothing of its folder, which may be the whole workspace. */
function snapshotOf({ contentCache }: Host, skill: Skill, fingerprints: Fingerprints): Snapshot {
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

/** Its files are the worker's to verify. Here it is known by its name and version. */
function onTrust(skill: Skill): Verified {
  const { name, version } = skill.contract;
  return {
    ...{
      skill,
      snapshot: { digest: skill.digest ?? "", files: new Map(), caches: [] },
      identity: `${name}@${version}`,
    },
    ...{
      borrowed: {},
      implied: new Map(),
      scripts: [],
      exec: execActionOf(skill, []),
      origin: undefined,
      signers: [],
      approval: undefined,
    },
  };
}

async function examine(host: Host, resolution: Resolution): Promise<Verified> {
  const { skill, fingerprints } = resolution;
  if (skill.scope === "worker") return onTrust(skill);
  const snapshot = snapshotOf(host, skill, fingerprints);
  for (const [name, hash] of Object.entries(skill.sources))
    if (snapshot.files.get(name) !== hash) throw changedError(join(skill.path, name));
  const { sidecar } = skill;
  if (sidecar && (fingerprints.add(sidecar.path) && hashFile(sidecar.path)) !== sidecar.hash)
    throw changedError(sidecar.path);
  const signers = await checkProvenance(host.home, skill, snapshot, fingerprints);

  const borrowed: Verified["borrowed"] = {};
  const implied: Verified["implied"] = new Map();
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
  const identity = extra.length === 0 ? snapshot.digest : digestOf([...snapshot.files, ...extra]);
  resolution.verified = {
    skill,
    snapshot,
    borrowed,
    implied,
    scripts,
    exec,
    identity,
    origin: skill.installation?.origin && `${skill.installation.origin}${extra.length > 0 ? digestOf(extra) : ""}`,
    signers,
    approval: host.approvals.get(approvalKeyOf(skill), fingerprints, skill.installation !== undefined),
  };
  return resolution.verified;
}
