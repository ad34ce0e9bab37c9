import { basename, join, parse } from "node:path";
import validVersion from "semver/functions/valid.js";
import { type Action, type Contract, kindOf } from "../contract/contract.js";
import { type Path, SourceDocument } from "../contract/document.js";
import { isRecord } from "../contract/json.js";
import type { Findings } from "../contract/problem.js";
import { nameProblem } from "../contract/reference.js";
import { TIMEZONE_HINT, timezoneProblem } from "../contract/timezone.js";
import { checkSpecification } from "./agent-skills.js";
import { blankAction } from "./blank-action.js";
import type { readEntryPoints } from "./entry-points.js";
import { type FrontMatter, readFrontMatter } from "./front-matter.js";
import type { ManifestKeys } from "./shape.js";
import { isSkillFileName, type SkillFiles } from "./skill-files.js";

export interface ContractReading extends Findings {
  /** Known even for a broken skill, so that it keeps its place in the catalog. */
  name: string;
  /** Absent if there is any error: a skill never loads with a part of its contract lost. */
  contract?: Contract;
  isTooNew?: true;
}

/** The functions that parse a manifest. They are passed in because they need large libraries, and a lone `SKILL.md` does not. */
export interface ManifestReader {
  isText(path: Path): boolean;
  isTooNew(document: SourceDocument): boolean;
  readKeys(document: SourceDocument): ManifestKeys | undefined;
  readEntryPoints: typeof readEntryPoints;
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
    const problem = nameProblem(declared);
    if (problem) document?.error(["name"], `\`${declared}\` cannot name a skill: ${problem}.`, hint);
    return problem ? fallbackName(files) : declared.normalize("NFC");
  }
  const problem = front && (front.name === undefined ? "it is missing" : nameProblem(front.name));
  if (front?.name !== undefined && !problem) return front.name.normalize("NFC");
  const name = fallbackName(files);
  if (front?.document.value !== undefined) {
    front.document.warn(
      ["name"],
      `The skill loads as \`${name}\`, since its \`name\` cannot be used: ${problem}.`,
      hint,
    );
  }
  return name;
}

function readVersion(document: SourceDocument | undefined, version = "0.0.0"): string {
  if (validVersion(version) === null) {
    document?.warn(["version"], `\`${version}\` is not a semantic version.`, "Write three numbers, like `1.2.0`.");
  }
  return version;
}

/** Instructions that take arguments get one optional field for them, which the hint describes. */
function withArguments(main: Action | undefined, front: FrontMatter | undefined): Action | undefined {
  if (main?.body.kind !== "instructions" || !front?.arguments) return main;
  const { names, hint = names.map((name) => `<${name}>`).join(" ") } = front.arguments;
  const description = `The arguments, as typed after the skill's name${hint ? `: ${hint}` : "."}`;
  return { ...main, input: { type: "object", properties: { arguments: { type: "string", description } } } };
}

/** Builds a contract from a skill's files. `reader` is required if they include a manifest. */
export function assembleContract(files: SkillFiles, reader?: ManifestReader, strict = false): ContractReading {
  const findings: Findings = { errors: [...files.errors], warnings: [] };
  const { folder, manifest, instructions } = files;
  const front = instructions && readFrontMatter(join(folder, instructions.name), instructions.text, findings);
  if (front?.document.value !== undefined && strict) checkSpecification(front, basename(folder));
  const document = manifest && new SourceDocument(join(folder, manifest.name), manifest.text, findings, reader?.isText);
  for (const name of files.ignored) {
    const message = `This file is ignored, since \`${manifest?.name}\` comes first.`;
    findings.warnings.push({ path: join(folder, name), message, hint: "Keep one manifest." });
  }

  const name = readName(files, document, front);
  if (document && reader?.isTooNew(document)) return { ...findings, name, isTooNew: true };
  const keys: ManifestKeys | undefined = document ? reader?.readKeys(document) : {};
  if (!keys) return { ...findings, name };

  const description = keys.description?.trim() ?? front?.description ?? "";
  const { main, actions } =
    document && reader
      ? reader.readEntryPoints(document, keys, files, description)
      : { main: blankAction(description, { kind: "instructions" }), actions: [] };
  const { priority, applies, timezone, owner, cost, sla } = keys;
  const zoneProblem = timezone === undefined ? undefined : timezoneProblem(timezone);
  if (zoneProblem) document?.warn(["timezone"], zoneProblem, TIMEZONE_HINT);
  const contract: Contract = {
    name,
    version: readVersion(document, keys.version),
    description,
    kind: kindOf((main ?? actions[0])?.body ?? { kind: "instructions" }),
    main: withArguments(main, front),
    actions,
    instructionsFile: instructions?.name,
    allowedTools: front?.allowedTools ?? [],
    invokedBy: front?.invokedBy,
    argumentNames: front?.arguments?.names,
    triggers: [...(keys.triggers ?? []), ...(keys.trigger ?? [])],
    uses: keys.uses ?? {},
    priority,
    applies,
    timezone,
    owner,
    cost,
    sla,
  };
  return { ...findings, name, contract: findings.errors.length === 0 ? contract : undefined };
}
