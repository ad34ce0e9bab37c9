import { readFileSync } from "node:fs";
import { join } from "node:path";
import { winningSkills } from "../catalog/listing.js";
import { triggerWarnings } from "../catalog/overlaps.js";
import { type CatalogEntry, filesUnder } from "../catalog/scan.js";
import { type Action, entryPoints, type Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import type { Findings, Problem } from "../contract/problem.js";
import { promptOf } from "../contract/prompt.js";
import type { Scope } from "../contract/scope.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import { outsideReferences } from "../manifest/outside-references.js";
import { type ContractReading, readContract } from "../manifest/read-contract.js";
import { defaultWarnings } from "../manifest/schema-defaults.js";
import type { SkillFiles } from "../manifest/skill-files.js";
import { takeSnapshot } from "../packages/snapshot.js";
import { clashIn } from "../packages/sources/tree.js";
import { targetOf } from "../resolution/resolver.js";
import { runnerFor } from "../runners/runners.js";
import { checkEngines, type Host } from "../runtime/index.js";

export interface Validation extends Findings {
  name: string;
  path: string;
}

function problemsOf(error: unknown, folder: string): Problem[] {
  if (!(error instanceof SkillcellError)) throw error;
  const { problems, file = folder, line } = error.details as { problems?: Problem[]; file?: string; line?: number };
  const message = error.message.startsWith(`${file}:`)
    ? error.message.slice(file.length).replace(/^[:\d]+ /, "")
    : error.message;
  return problems ?? [{ path: file, line, message, hint: error.hint || undefined }];
}

/** Checks that a prompt's tools exist, because a missing one would fail every call. */
async function toolProblems(host: Host, skill: Skill, action: Action): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const tool of promptOf(action)?.skills ?? []) {
    try {
      const found = await (await host.setup()).resolver.resolve(tool.skill, skill);
      if (found.actionName !== undefined) targetOf(found);
    } catch (error) {
      problems.push(...problemsOf(error, skill.path));
    }
  }
  return problems;
}

/** What works in the author's own checkout, and fails once the skill is installed by itself or on another system. */
function portabilityWarnings(folder: string): Problem[] {
  const names = filesUnder(folder);
  const clash = clashIn(names);
  const warnings: Problem[] = clash
    ? [{ path: folder, message: `${clash}, so \`add\` refuses the skill.`, hint: "Rename one of them." }]
    : [];
  for (const name of names.filter((each) => /\.md$/i.test(each))) {
    const path = join(folder, name);
    const stats = statOf(path);
    if (!stats?.isFile() || stats.size > MAX_MANIFEST_BYTES || !isInside(folder, realPath(path))) continue;
    for (const { written, line, target, isLink } of outsideReferences(name, readFileSync(path, "utf8"))) {
      if (target !== undefined && !isLink && !statOf(join(folder, target))) continue;
      const message = `\`${written}\` is outside the skill's folder, and is not installed with it.`;
      warnings.push({ path, line, message, hint: "Move it into the skill, or put a symbolic link to it there." });
    }
  }
  return warnings;
}

/** Adds the actions and the problems of an installed skill's sidecar. */
function withSidecarOf(entry: CatalogEntry | undefined, own: ContractReading): ContractReading {
  if (!entry?.installation || !own.contract) return own;
  const isOutside = ({ path }: Problem) => !isInside(entry.path, path);
  const errors = entry.errors.filter(isOutside);
  const actions = entry.sidecar?.hash ? (entry.contract?.actions ?? []) : own.contract.actions;
  const contract = errors.length === 0 ? { ...own.contract, actions } : undefined;
  return { ...own, contract, errors, warnings: [...own.warnings, ...entry.warnings.filter(isOutside)] };
}

/** Finds every problem that would stop a skill from starting. None of its code runs. */
export async function validateSkill(
  host: Host,
  files: SkillFiles,
  scope: Scope,
  strict: boolean,
  entry?: CatalogEntry,
): Promise<Validation> {
  const { name, contract, errors, warnings } = withSidecarOf(entry, readContract(files, strict));
  const path = files.folder;
  if (!contract) return { name, path, errors, warnings };
  warnings.push(...defaultWarnings(files), ...portabilityWarnings(path));
  if (contract.triggers.length > 0) {
    const { catalog } = await host.setup();
    const others = winningSkills(catalog, await catalog.scan()).map((each) => each.contract);
    warnings.push(...(await triggerWarnings(contract, path, others)));
  }
  const skill = { contract, path, scope, sources: files.hashes, warnings };
  const found = new Map<string, Problem>();
  let snapshot: ReturnType<typeof takeSnapshot> | undefined;
  for (const action of entryPoints(contract)) {
    try {
      const warning = await checkEngines(action);
      if (warning) warnings.push({ path, message: warning });
      if (action.body.kind === "workflow") {
        const findings = await (await import("../resolution/workflow-check.js")).checkWorkflow(
          await host.setup(),
          skill,
          action,
        );
        for (const problem of findings.errors) found.set(JSON.stringify(problem), problem);
        warnings.push(...findings.warnings);
      }
      for (const problem of await toolProblems(host, skill, action)) found.set(JSON.stringify(problem), problem);
      const runner = await runnerFor(action.body.kind);
      if (!runner.check) continue;
      snapshot ??= takeSnapshot(path, Object.keys(files.hashes), new Fingerprints(), host.contentCache);
      const remark = await runner.check({ skill, action, snapshot }, host);
      if (remark) warnings.push({ path, message: remark });
    } catch (error) {
      for (const problem of problemsOf(error, path)) found.set(JSON.stringify(problem), problem);
    }
  }
  return { name, path, errors: [...found.values()], warnings };
}
