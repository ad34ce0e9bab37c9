import type { SourceDocument } from "../contract/document.js";
import { readShape } from "../contract/document-shape.js";
import { isRecord } from "../contract/json.js";
import { assembleContract, type ContractReading, type ManifestReader } from "./assemble.js";
import { readEntryPoints } from "./entry-points.js";
import { manifestOf, type NpmPackage } from "./npm-package.js";
import { MANIFEST_RULES, MANIFEST_VERSION, manifestShape } from "./shape.js";
import type { SkillFiles } from "./skill-files.js";

/*
 * This folder turns a skill's files into a `Contract`. `SkillFileReader` collects the files, `shape.ts` checks the
 * manifest's keys, `entry-points.ts` builds each action from those keys, and `assemble.ts` combines that with the
 * `SKILL.md` front matter. Problems are collected with their line numbers and not thrown, so that one pass reports them
 * all.
 */

export type { ContractReading };

function isTooNew(document: SourceDocument): boolean {
  const version = isRecord(document.value) ? document.value.manifestVersion : undefined;
  if (typeof version !== "number" || version <= MANIFEST_VERSION) return false;
  const message = `This manifest is of version ${version}, and this Skillcell reads version ${MANIFEST_VERSION}.`;
  document.error(["manifestVersion"], message, "Upgrade Skillcell.");
  return true;
}

const READER: ManifestReader = {
  isText: MANIFEST_RULES.isText,
  isTooNew,
  readKeys: (document) => readShape(document, manifestShape, MANIFEST_RULES),
  readEntryPoints,
};

function readPackageContract({ package: given, ...files }: SkillFiles & { package: NpmPackage }): ContractReading {
  const reading = readContract({ ...files, manifest: { name: "package.json", text: manifestOf(given) } });
  if (!reading.contract?.main) return { ...reading, name: given.name };
  const body = { kind: "process", bin: given.bin, command: given.probed?.arguments ?? [], protocol: "json" } as const;
  const known = { name: given.name, isProbed: given.probed !== undefined };
  return {
    ...reading,
    contract: { ...reading.contract, kind: "process", main: { ...reading.contract.main, body }, package: known },
  };
}

/** Parses every manifest spelling. With `strict`, it also warns of each departure from the Agent Skills format. */
export function readContract(files: SkillFiles, strict = false): ContractReading {
  if (files.package) return readPackageContract({ ...files, package: files.package });
  return assembleContract(files, READER, strict);
}
