import { basename, join, parse } from "node:path";
import validVersion from "semver/functions/valid.js";
import type { Contract } from "../contract/contract.js";
import { SourceDocument } from "../contract/document.js";
import { readShape } from "../contract/document-shape.js";
import { isRecord } from "../contract/json.js";
import type { Findings } from "../contract/problem.js";
import { nameFault } from "../contract/reference.js";
import { blankAction } from "./action.js";
import { holdToSpecification } from "./agent-skills.js";
import { readEntryPoints } from "./entry-points.js";
import { type FrontMatter, readFrontMatter } from "./front-matter.js";
import { manifestOf, type NpmPackage } from "./npm-package.js";
import { MANIFEST_RULES, MANIFEST_VERSION, type ManifestKeys, manifestShape } from "./shape.js";
import { isSkillFileName, type SkillFiles } from "./skill-files.js";

export interface Reading extends Findings {
  /** Known even for a broken skill, so that it keeps its place in the catalog. */
  name: string;
  /** Absent if there is any error: a skill never loads with a part of its contract lost. */
  contract?: Contract;
  isTooNew?: true;
}

function fallbackName({ folder, manifest }: SkillFiles): string {
  const name = manifest && !isSkillFileName(manifest.name) ? parse(manifest.name).name : basename(folder);
  return (
    name
      .normalize("NFC")
      .replace(/[/\\@:\p{Cc}\p{Bidi_Control}]/gu, "-")
      .replace(/^[.\-\s]+|\s+$/g, "") || "skill"
  );
}

function readName(files: SkillFiles, document: SourceDocument | undefined, front: FrontMatter | undefined): string {
  const keys = isRecord(document?.value) ? document.value : {};
  const declared = keys.name ?? keys.workflow;
  const hint = "Use letters, digits, `-` and `_`.";
  if (typeof declared === "string") {
    const fault = nameFault(declared);
    if (fault) document?.error(["name"], `\`${declared}\` cannot name a skill: ${fault}.`, hint);
    return fault ? fallbackName(files) : declared.normalize("NFC");
  }
  const fault = front && (front.name === undefined ? "it is missing" : nameFault(front.name));
  if (front?.name !== undefined && !fault) return front.name.normalize("NFC");
  const name = fallbackName(files);
  if (front?.document.value !== undefined) {
    front.document.warn(["name"], `The skill loads as \`${name}\`, since its \`name\` cannot be used: ${fault}.`, hint);
  }
  return name;
}

function isTooNew(document: SourceDocument): boolean {
  const version = isRecord(document.value) ? document.value.manifestVersion : undefined;
  if (typeof version !== "number" || version <= MANIFEST_VERSION) return false;
  const message = `This manifest is of version ${version}, and this Skillcell reads version ${MANIFEST_VERSION}.`;
  document.error(["manifestVersion"], message, "Upgrade Skillcell.");
  return true;
}

function readVersion(document: SourceDocument | undefined, version = "0.0.0"): string {
  if (validVersion(version) === null) {
    document?.warn(["version"], `\`${version}\` is not a semantic version.`, "Write three numbers, like `1.2.0`.");
  }
  return version;
}

function readPackageContract({ package: given, ...files }: SkillFiles & { package: NpmPackage }): Reading {
  const reading = readContract({ ...files, manifest: { name: "package.json", text: manifestOf(given) } });
  if (!reading.contract?.main) return { ...reading, name: given.name };
  const body = { kind: "process", bin: given.bin, command: given.probed?.arguments ?? [], protocol: "json" } as const;
  const known = { name: given.name, isProbed: given.probed !== undefined };
  return {
    ...reading,
    contract: { ...reading.contract, kind: "process", main: { ...reading.contract.main, body }, package: known },
  };
}

/** The one parser of every spelling. With `strict` it also warns of each departure from the Agent Skills format. */
export function readContract(files: SkillFiles, strict = false): Reading {
  if (files.package) return readPackageContract({ ...files, package: files.package });
  const findings: Findings = { errors: [...files.faults], warnings: [] };
  const { folder, manifest, instructions } = files;
  const front = instructions && readFrontMatter(join(folder, instructions.name), instructions.text, findings);
  if (front?.document.value !== undefined && strict) holdToSpecification(front, basename(folder));
  const document =
    manifest && new SourceDocument(join(folder, manifest.name), manifest.text, findings, MANIFEST_RULES.isText);
  for (const name of files.ignored) {
    const message = `This file is ignored, since \`${manifest?.name}\` comes first.`;
    findings.warnings.push({ path: join(folder, name), message, hint: "Keep one manifest." });
  }

  const name = readName(files, document, front);
  if (document && isTooNew(document)) return { ...findings, name, isTooNew: true };
  const keys: ManifestKeys | undefined = document ? readShape(document, manifestShape, MANIFEST_RULES) : {};
  if (!keys) return { ...findings, name };

  const description = keys.description?.trim() ?? front?.description ?? "";
  const { main, actions } = document
    ? readEntryPoints(document, keys, files, description)
    : { main: blankAction(description, { kind: "instructions" }), actions: [] };
  const { priority, applies, timezone, owner, cost, sla } = keys;
  const contract: Contract = {
    name,
    version: readVersion(document, keys.version),
    description,
    kind: (main ?? actions[0])?.body.kind ?? "instructions",
    main,
    actions,
    instructionsFile: instructions?.name,
    allowedTools: front?.allowedTools ?? [],
    triggers: [...(keys.triggers ?? []), ...(keys.trigger ?? [])],
    uses: keys.uses ?? {},
    ...{ priority, applies, timezone, owner, cost, sla },
  };
  return { ...findings, name, contract: findings.errors.length === 0 ? contract : undefined };
}
