import coerce from "semver/functions/coerce.js";
import gt from "semver/functions/gt.js";
import majorOf from "semver/functions/major.js";
import prerelease from "semver/functions/prerelease.js";
import valid from "semver/functions/valid.js";
import maxSatisfying from "semver/ranges/max-satisfying.js";
import validRange from "semver/ranges/valid.js";
import type { Contract } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { discover } from "../sources/discover.js";
import { checksumsOf, type Packument, type Registry } from "../sources/registry.js";
import { TreeWalker } from "../sources/tree.js";
import { changesBetween } from "./changes.js";
import type { SkillPackage } from "./package.js";
import type { PackageJson } from "./tarball.js";

export async function publishedVersions(registry: Registry, name: string): Promise<Packument> {
  try {
    return await registry.packument(name);
  } catch (error) {
    if (error instanceof SkillcellError && error.code === "not_found") return { versions: {} };
    throw error;
  }
}

/**
 * Refuses a version that would break a caller with a `^` range, by comparing it with the previous release of its major.
 */
export async function checkVersion(
  registry: Registry,
  name: string,
  published: Packument,
  contract: Contract,
  warn: (message: string) => void,
): Promise<void> {
  const { version } = contract;
  if (valid(version) !== version)
    throw new SkillcellError("invalid_manifest", `\`${version}\` is not a semantic version.`, {
      hint: "Write three numbers, like `1.2.0`.",
    });
  if (Object.hasOwn(published.versions, version))
    throw new SkillcellError("conflict", `\`${name}\` ${version} is published already.`, {
      hint: "Raise `version` in the manifest.",
    });
  const major = majorOf(version);
  const release = maxSatisfying(Object.keys(published.versions), `>=${major}.0.0 <${coerce(version)}`);
  if (!release) return;
  const [earlier] = await discover(
    new TreeWalker(await registry.open({ type: "npm", location: name, release }, published)),
  );
  if (!earlier?.contract)
    return warn(`\`${name}\` ${release} has no manifest that loads, so nothing was compared with it.`);
  const { breaks, addedPermissions } = changesBetween(earlier.contract, contract);
  const problems = [...breaks, ...addedPermissions.map((permission) => `it newly asks for \`${permission}\``)];
  if (problems.length === 0) return;
  throw new SkillcellError(
    "incompatible",
    `${version} would break those who use \`${name}\` ${release}: ${problems.join("; ")}.`,
    {
      hint: `Publish it as ${major + 1}.0.0, or take those changes back.`,
      details: { breaks, addedPermissions },
    },
  );
}

export function changelogWarning({ files, contract: { version } }: SkillPackage): string | undefined {
  const text = String([...files].find(([path]) => path.toLowerCase() === "changelog.md")?.[1].bytes ?? "");
  const versions: string[] = text.match(/\d+\.\d+\.\d+(?:-[\w.-]*\w)?/g) ?? [];
  return versions.includes(version.replace(/\+.*/, "")) ? undefined : `\`CHANGELOG.md\` has no entry for ${version}.`;
}

/** Refuses a tag that looks like a version range, because `name@tag` would then be read as that range. */
export function checkTag(tag: string): void {
  if (/^[\w.-]+$/.test(tag) && validRange(tag) === null) return;
  throw new SkillcellError("usage", `\`${tag}\` cannot be a tag.`, {
    hint: "Use a word that is no version or range, such as `beta`.",
  });
}

/** `latest` never moves to a prerelease, or backwards. */
export function defaultTag(version: string, published: Packument): string {
  if (prerelease(version)) return "next";
  const latest = valid(published["dist-tags"]?.latest);
  return latest && gt(latest, version) ? `release-${majorOf(version)}` : "latest";
}

export async function upload(
  registry: Registry,
  manifest: PackageJson,
  archive: Buffer,
  { tag, access, otp, readme }: { tag: string; access?: string; otp?: string; readme?: string },
): Promise<void> {
  const { name, version, description } = manifest;
  const file = `${name}-${version}.tgz`;
  const dist = { ...checksumsOf(archive), tarball: `${registry.url}${name}/-/${file}` };
  const body = {
    _id: name,
    name,
    description,
    access,
    readme,
    "dist-tags": { [tag]: version },
    versions: { [version]: { ...manifest, _id: `${name}@${version}`, readme, dist } },
    _attachments: {
      [file]: { content_type: "application/octet-stream", data: archive.toString("base64"), length: archive.length },
    },
  };
  await registry.request(name.replace("/", "%2f"), `${name}@${version}`, { method: "PUT", body, otp });
}
