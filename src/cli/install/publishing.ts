import { rmSync } from "node:fs";
import { mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { problemError } from "../../contract/problem.js";
import { validateSkill } from "../../inspect/validate.js";
import { envelopeOf, type SkillPackage, signPackage } from "../../packages/publishing/package.js";
import {
  changelogWarning,
  checkTag,
  checkVersion,
  defaultTag,
  publishedVersions,
  upload,
} from "../../packages/publishing/release.js";
import { checkPackageName, tarballOf, wrapperOf } from "../../packages/publishing/tarball.js";
import { checkSigners, signersInWords, signersOf } from "../../packages/signing/signers.js";
import { registryUrl } from "../../packages/sources/address.js";
import { Registry } from "../../packages/sources/registry.js";
import { writeFiles } from "../../packages/store/files.js";
import { type CaseResult, runCases } from "../../testing/run-cases.js";
import type { Invocation, Report } from "../command.js";
import { listenersFor } from "../run/listeners.js";
import { StatusLine } from "../status-line.js";
import { sayProblem } from "../terminal.js";
import { usedWorkspaceSkills } from "./neighbours.js";
import { packageAt, signingKey, warn } from "./shipping.js";

export interface PublishFlags {
  key?: string;
  registry?: string;
  package?: string;
  tag?: string;
  access?: string;
  otp?: string;
  dryRun?: boolean;
  yes?: boolean;
}

async function runTests(invocation: Invocation<PublishFlags>, name: string, path: string): Promise<void> {
  const { host, flags, signal } = invocation;
  const status = new StatusLine(name);
  const options = { yes: flags.yes, signal, approve: listenersFor(invocation, status).approve };
  const cases: CaseResult[] = [];
  try {
    for await (const each of runCases(host, { name, path, reference: path }, options)) cases.push(each);
  } finally {
    status.stop();
  }
  if (cases.length === 0) warn("The skill ships no cases in `tests/`, so nothing was run.");
  const failed = cases.filter(({ ok }) => !ok).map((each) => ({ name: each.name, faults: each.faults }));
  if (failed.length === 0) return;
  const lines = failed.map((each) => `${each.name}: ${each.faults.join("\n")}`.replace(/^/gm, "  "));
  throw new SkillcellError("skill_failed", `${failed.length} of ${cases.length} cases failed.\n${lines.join("\n")}`, {
    hint: "Nothing was published. The cases ran on just the files that would ship.",
    details: { failed },
  });
}

/** On a copy of just what ships, so that nothing passes by a file that stays behind. */
async function checkShipped(
  invocation: Invocation<PublishFlags>,
  { files, contract, folder }: SkillPackage & { folder: string },
): Promise<void> {
  const { host, setup } = invocation;
  const scope = (await usedWorkspaceSkills(setup.catalog, contract)).length > 0 ? "workspace" : "user";
  const temporary = await realpath(await mkdtemp(join(tmpdir(), "skillcell-publish-")));
  const copy = join(temporary, contract.name);
  try {
    writeFiles(copy, files);
    const { errors, warnings } = await validateSkill(host, setup.catalog.filesAt(copy, scope), scope, false);
    const inFolder = (problem: (typeof errors)[number]) => ({
      ...problem,
      path: problem.path.replace(copy, () => folder),
    });
    for (const warning of warnings) sayProblem("warning", inFolder(warning));
    if (errors.length > 0) throw problemError("invalid_manifest", errors.map(inFolder));
    await runTests(invocation, contract.name, copy);
  } finally {
    rmSync(temporary, { recursive: true, force: true });
  }
}

export async function publishSkill(invocation: Invocation<PublishFlags>): Promise<Report> {
  const { host, flags, signal } = invocation;
  if (flags.access !== undefined && !["public", "restricted"].includes(flags.access))
    throw new SkillcellError("usage", "`--access` is `public` or `restricted`.");
  if (flags.tag !== undefined) checkTag(flags.tag);
  const skillPackage = await packageAt(invocation);
  const wrapper = wrapperOf(skillPackage, flags.package);
  const { name, version } = wrapper;
  checkPackageName(name);
  if (flags.key !== undefined) signPackage(host.home, skillPackage, await signingKey(invocation, flags.key), warn);
  const envelope = envelopeOf(skillPackage);
  const signers = envelope ? signersOf(host.home, envelope) : [];
  checkSigners(name, signers, 0);
  await checkShipped(invocation, skillPackage);

  const registry = new Registry(flags.registry && registryUrl(flags.registry), name, signal);
  const published = await publishedVersions(registry, name);
  await checkVersion(registry, name, published, skillPackage.contract, warn);
  for (const warning of [
    changelogWarning(skillPackage),
    !envelope && "The skill is unsigned. `--key <name>` signs it.",
  ])
    if (warning) warn(warning);
  const tag = flags.tag ?? defaultTag(version, published);
  const readme = (skillPackage.files.get("README.md") ?? skillPackage.files.get("SKILL.md"))?.bytes.toString();
  const archive = tarballOf(skillPackage, wrapper);
  if (!flags.dryRun) await upload(registry, wrapper, archive, { tag, access: flags.access, otp: flags.otp, readme });
  return {
    data: {
      ok: true,
      package: name,
      version,
      tag,
      digest: skillPackage.digest,
      signers,
      registry: registry.url,
      dryRun: flags.dryRun,
    },
    text: `${flags.dryRun ? "Would publish" : "Published"} ${name}@${version} to ${registry.url} as \`${tag}\`, ${envelope ? "signed by " : ""}${signersInWords(signers)}`,
  };
}
