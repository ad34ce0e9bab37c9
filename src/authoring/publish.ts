import type { KeyObject } from "node:crypto";
import { rmSync } from "node:fs";
import { mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Catalog } from "../catalog/catalog.js";
import { type Contract, entryPoints } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { listOf } from "../contract/nearest.js";
import { type Problem, problemError } from "../contract/problem.js";
import { parseReference } from "../contract/reference.js";
import { validateSkill } from "../inspect/validate.js";
import { envelopeOf, type SkillPackage, signPackage } from "../packages/publishing/package.js";
import {
  changelogWarning,
  checkVersion,
  defaultTag,
  publishedVersions,
  upload,
} from "../packages/publishing/release.js";
import { checkPackageName, tarballOf, wrapperOf } from "../packages/publishing/tarball.js";
import { checkSigners, signersOf } from "../packages/signing/signers.js";
import { registryUrl } from "../packages/sources/address.js";
import { Registry } from "../packages/sources/registry.js";
import { writeFiles } from "../packages/store/files.js";
import type { Host } from "../runtime/index.js";

export interface PublishOptions {
  key?: string;
  registry?: string;
  package?: string;
  tag?: string;
  access?: string;
  otp?: string;
  dryRun?: boolean;
}

interface CaseOutcome {
  name: string;
  ok: boolean;
  /** The messages of the failed expectations, under the key that `skillcell test --json` prints. */
  faults: string[];
}

/** What publishing needs from the person at the terminal, and from the test runner, which is in a higher layer. */
export interface PublishHooks {
  signal: AbortSignal;
  warn(message: string): void;
  warnOfProblem(problem: Problem): void;
  /** Returns the private key with this name or path. It may ask for a passphrase. */
  loadKey(key: string): Promise<KeyObject>;
  runTests(name: string, path: string): Promise<CaseOutcome[]>;
}

function calledNames(contract: Contract): Set<string> {
  const names = entryPoints(contract)
    .filter(({ body }) => body.kind === "workflow" || body.kind === "prompt")
    .flatMap(({ permissions }) => permissions)
    .flatMap(({ kind, target }) => (kind === "skill" && target && !target.includes("*") ? parseReference(target) : []))
    .flatMap((reference) => ("name" in reference ? reference.name : []));
  return new Set(names);
}

/**
 * Returns the called skills that only this workspace has. It throws if one is not in `uses`, since nobody else could
 * run it.
 */
async function usedWorkspaceSkills(catalog: Catalog, contract: Contract): Promise<string[]> {
  const { entries } = await catalog.scan();
  const local = [...calledNames(contract)].filter((name) => {
    const named = entries.filter((entry) => entry.name === name);
    return name !== contract.name && named.length > 0 && named.every(({ scope }) => scope === "workspace");
  });
  const missing = local.filter((name) => !Object.hasOwn(contract.uses, name));
  if (missing.length === 0) return local;
  const uses = missing.map((name) => `${name}: "npm:<its package>"`).join(", ");
  throw new SkillcellError(
    "invalid_manifest",
    `\`${contract.name}\` calls ${listOf(missing)}, which whoever installs it would not have.`,
    { hint: `Publish each, and name it in the manifest: \`uses: { ${uses} }\`.` },
  );
}

function checkCases(cases: CaseOutcome[], warn: PublishHooks["warn"]): void {
  if (cases.length === 0) warn("The skill ships no cases in `tests/`, so nothing was run.");
  const failed = cases.filter(({ ok }) => !ok).map((each) => ({ name: each.name, faults: each.faults }));
  if (failed.length === 0) return;
  const lines = failed.map((each) => `${each.name}: ${each.faults.join("\n")}`.replace(/^/gm, "  "));
  throw new SkillcellError("skill_failed", `${failed.length} of ${cases.length} cases failed.\n${lines.join("\n")}`, {
    hint: "Nothing was published. The cases ran on just the files that would ship.",
    details: { failed },
  });
}

/** Validates and tests a copy of only the shipped files, so that no check passes because of a file that is left out. */
async function checkShipped(
  host: Host,
  { files, contract, folder }: SkillPackage & { folder: string },
  hooks: PublishHooks,
): Promise<void> {
  const setup = await host.setup();
  const scope = (await usedWorkspaceSkills(setup.catalog, contract)).length > 0 ? "workspace" : "user";
  const temporary = await realpath(await mkdtemp(join(tmpdir(), "skillcell-publish-")));
  const copy = join(temporary, contract.name);
  try {
    writeFiles(copy, files);
    const { errors, warnings } = await validateSkill(host, setup.catalog.filesAt(copy, scope), scope, false);
    const inFolder = (problem: Problem) => ({
      ...problem,
      path: problem.path.replace(copy, () => folder),
    });
    for (const warning of warnings) hooks.warnOfProblem(inFolder(warning));
    if (errors.length > 0) throw problemError("invalid_manifest", errors.map(inFolder));
    checkCases(await hooks.runTests(contract.name, copy), hooks.warn);
  } finally {
    rmSync(temporary, { recursive: true, force: true });
  }
}

/** Signs, validates and tests a package, checks its version against the registry, and uploads it. */
export async function publishPackage(
  host: Host,
  skillPackage: SkillPackage & { folder: string },
  options: PublishOptions,
  hooks: PublishHooks,
) {
  const { signal, warn } = hooks;
  const wrapper = wrapperOf(skillPackage, options.package);
  const { name, version } = wrapper;
  checkPackageName(name);
  if (options.key !== undefined) signPackage(host.home, skillPackage, await hooks.loadKey(options.key), warn);
  const envelope = envelopeOf(skillPackage);
  const signers = envelope ? signersOf(host.home, envelope) : [];
  checkSigners(name, signers, 0);
  await checkShipped(host, skillPackage, hooks);

  const registry = new Registry(options.registry && registryUrl(options.registry), name, signal);
  const published = await publishedVersions(registry, name);
  await checkVersion(registry, name, published, skillPackage.contract, warn);
  for (const warning of [
    changelogWarning(skillPackage),
    !envelope && "The skill is unsigned. `--key <name>` signs it.",
  ])
    if (warning) warn(warning);
  const tag = options.tag ?? defaultTag(version, published);
  const readme = (skillPackage.files.get("README.md") ?? skillPackage.files.get("SKILL.md"))?.bytes.toString();
  const archive = tarballOf(skillPackage, wrapper);
  if (!options.dryRun)
    await upload(registry, wrapper, archive, { tag, access: options.access, otp: options.otp, readme });
  return { name, version, tag, signers, isSigned: envelope !== undefined, registry: registry.url };
}
