import { declaresJail, entryPoints } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { MB } from "../contract/units.js";
import { checkSignature } from "../packages/signing/signed-files.js";
import type { Signer } from "../packages/signing/signers.js";
import { PACKAGE_NAME } from "../packages/sources/address.js";
import { discover, missingEntries } from "../packages/sources/discover.js";
import { parseResponse } from "../packages/sources/json-object.js";
import { Registry } from "../packages/sources/registry.js";
import { TreeWalker } from "../packages/sources/tree.js";
import type { FileMap } from "../packages/store/files.js";
import { checkEngines } from "../runtime/index.js";
import { accessOf } from "./preview.js";

const MAX_PACKAGES = 50;
const MAX_PACKAGE_BYTES = 16 * MB;
const AT_ONCE = 6;

interface RegistrySkill {
  name: string;
  package: string;
  version: string;
  description: string;
  kind: string;
  scripts?: string[];
  permissions: string[];
  signers: Signer[];
  compatible: boolean;
  /** Why the skill cannot run here, if it cannot. */
  incompatibility?: string;
}

async function skillsIn(home: string, registry: Registry, location: string): Promise<RegistrySkill[]> {
  const walker = new TreeWalker(await registry.open({ type: "npm", location }, undefined, MAX_PACKAGE_BYTES));
  const listed: RegistrySkill[] = [];
  for (const { contract, path } of await discover(walker)) {
    if (!contract || contract.package) continue;
    const [files] = (await walker.read([walker.list(path, () => undefined)])) as [FileMap];
    if (missingEntries(contract, files).length > 0) continue;
    const { signers } = await checkSignature(home, files, contract, () => undefined);
    const checks = entryPoints(contract).map((action) => checkEngines(action, declaresJail(action)));
    const incompatibility = await Promise.all(checks).then(
      () => undefined,
      (error: SkillcellError) => error.message,
    );
    const { name, version, description, kind } = contract;
    listed.push({
      name,
      package: location,
      version,
      description,
      kind,
      ...accessOf(contract, files),
      signers,
      compatible: !incompatibility,
      incompatibility,
    });
  }
  return listed;
}

/**
 * Searches a registry. Its metadata is not trusted: each package is fetched, and its manifest and signature are read.
 */
export async function searchRegistry(
  home: string,
  url: string | undefined,
  words: string[],
  { signal, warn }: { signal: AbortSignal; warn(message: string): void },
): Promise<{ registry: string; skills: RegistrySkill[] }> {
  const registry = new Registry(url, words.find((word) => word.startsWith("@")) ?? "", signal);
  // The public registry is too large to search without a keyword filter, and other registries do not support one.
  const isPublic = /(?:^|\.)npmjs\.(?:org|com)$/.test(new URL(registry.url).hostname);
  const text = [...words, ...(isPublic ? ["keywords:skillcell"] : [])].join(" ");
  const bytes = await registry.request("-/v1/search", text, { query: { text, size: MAX_PACKAGES } });
  const { objects } = parseResponse(bytes, registry.url);
  const found = (Array.isArray(objects) ? objects : []).map((each) => String(each?.package?.name ?? ""));
  const names = [...new Set(found.filter((name) => PACKAGE_NAME.test(name)))].slice(0, MAX_PACKAGES);
  if (names.length === MAX_PACKAGES)
    warn(`Only the first ${MAX_PACKAGES} packages were read. More words would narrow the search.`);
  const [results, queue] = [names.map((): RegistrySkill[] => []), names.entries()];
  const work = async () => {
    for (const [at, name] of queue) {
      try {
        results[at] = await skillsIn(home, registry, name);
      } catch (error) {
        if (!(error instanceof SkillcellError) || error.code === "cancelled") throw error;
        warn(`\`${name}\` is left out. ${error.message}`);
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return { registry: registry.url, skills: results.flat() };
}
