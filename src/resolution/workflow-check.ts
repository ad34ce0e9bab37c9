import { basename, dirname, join } from "node:path";
import { CacheKind } from "../contract/caches.js";
import { type Action, type Contract, entryPoints, qualifiedName, type Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import { type Findings, problemError } from "../contract/problem.js";
import { isPathReference, parseReference } from "../contract/reference.js";
import { callSteps, callsOf, type SkillCall } from "../contract/workflow.js";
import { absolutePath, realPath } from "../disk/paths.js";
import { locationOf } from "../manifest/skill-files.js";
import { checkSteps, type Schemas } from "../workflow/check/check.js";
import { isFreeToLoad } from "./called-paths.js";
import { type Resolution, type Setup, type Target, targetOf } from "./resolver.js";

interface LoadRules {
  /** A skill that may not be loaded is not checked. */
  mayLoad(from: Skill, reference: string): boolean;
  /** In a test, a mock can replace a skill that does not exist. */
  mayBeAbsent?: boolean;
}

type Consulted = [from: Skill, reference: string, found: Resolution];

/** Checks a workflow and those that it calls. */
class WorkflowChecker {
  readonly findings: Findings = { errors: [], warnings: [] };
  readonly consulted: Consulted[] = [];
  /** The first digest or signature error among the steps' skills. It is reported as it is, since the manifest is not to blame. */
  distrust: SkillcellError | undefined;
  readonly #setup: Setup;
  readonly #rules: LoadRules;
  readonly #visited = new Set<string>();
  /** The names of the workflows that lead to the one at hand, by their place. */
  readonly #above = new Map<string, string>();

  constructor(setup: Setup, rules: LoadRules) {
    this.#setup = setup;
    this.#rules = rules;
  }

  async visit(skill: Skill, action: Action): Promise<Findings> {
    const place = placeOf(skill, action);
    if (action.body.kind !== "workflow" || this.#visited.has(place)) return this.findings;
    const { workflow } = action.body;
    const file = join(skill.path, Object.keys(skill.sources)[0] ?? "");
    const schemas = new Map<string, Schemas>();
    this.#visited.add(place);
    this.#above.set(place, qualifiedName(skill.contract, action));
    for (const call of callSteps(workflow.steps).flatMap(callsOf)) {
      if (schemas.has(call.skill) || !this.#rules.mayLoad(skill, call.skill)) continue;
      try {
        schemas.set(call.skill, await this.#follow(skill, call));
      } catch (error) {
        // An unreachable worker is not an error in the manifest.
        if (!(error instanceof SkillcellError) || error.code === "unavailable") throw error;
        if (error.code === "not_found" && this.#rules.mayBeAbsent) continue;
        if (error.code === "integrity" || error.code === "untrusted") this.distrust ??= error;
        const message =
          error.code === "invalid_manifest" ? `\`${call.skill}\` does not load: ${error.message}` : error.message;
        this.findings.errors.push({ path: file, line: call.line, message, hint: error.hint || undefined });
      }
    }
    this.#above.delete(place);
    const { errors, warnings } = checkSteps(workflow, action, file, (reference) => schemas.get(reference));
    this.findings.errors.push(...errors);
    this.findings.warnings.push(...warnings);
    return this.findings;
  }

  async #follow(from: Skill, call: SkillCall): Promise<Schemas> {
    const found = await this.#setup.resolver.resolve(call.skill, from);
    await this.#setup.resolver.verify(found);
    this.consulted.push([from, call.skill, found]);
    if (found.skill.contract.package?.isProbed === false) return {};
    const { action, name } = targetOf(found);
    const at = [...this.#above.keys()].indexOf(placeOf(found.skill, action));
    if (at >= 0) {
      const circle = [...[...this.#above.values()].slice(at), name].map((each) => `\`${each}\``).join(" → ");
      throw new SkillcellError("usage", `This step makes a cycle: ${circle}.`, { hint: "To repeat work, use `each`." });
    }
    await this.visit(found.skill, action);
    return action;
  }
}

const placeOf = (skill: Skill, { name = "" }: Action): string => `${locationOf(skill)}\0${name}`;

/** Checks a workflow for `validate`. It runs nothing. */
export function checkWorkflow(setup: Setup, skill: Skill, action: Action): Promise<Findings> {
  return new WorkflowChecker(setup, { mayLoad: () => true }).visit(skill, action);
}

/** The resolutions that each passed check relied on. */
const PASSED = new CacheKind<Target, Consulted[]>();

function stillHolds(setup: Setup, [from, reference, found]: Consulted): boolean {
  const now = setup.resolver.resolve(reference, from);
  // The check that follows meets the same error, and reports it.
  if (now instanceof Promise) Promise.allSettled([now]);
  return now === found;
}

/** Throws for errors that are certain, before any step runs and before the user is asked anything. Returns new warnings. */
export async function checkBeforeRun(
  setup: Setup,
  skill: Skill,
  target: Target,
  mayBeAbsent: boolean,
): Promise<Findings["warnings"]> {
  const passed = setup.caches.of(PASSED);
  if (passed.get(target)?.every((each) => stillHolds(setup, each))) return [];
  const checker = new WorkflowChecker(setup, { mayBeAbsent, mayLoad: (from, text) => isFreeToLoad(setup, from, text) });
  const { errors, warnings } = await checker.visit(skill, target.action);
  if (errors.length > 0) throw checker.distrust ?? problemError("invalid_manifest", errors);
  if (!mayBeAbsent) passed.set(target, checker.consulted);
  return warnings;
}

/**
 * Checks a manifest that is on no disk, such as a model's plan or an editor's buffer, as if it were saved at `file`.
 * It loads skills only from the places that hold them. `contract` is given if the text itself loads.
 */
export async function checkWorkflowText(
  setup: Setup,
  text: string,
  file = join(setup.workspace, "workflow.yaml"),
): Promise<Findings & { contract?: Contract }> {
  if (Buffer.byteLength(text) > MAX_MANIFEST_BYTES)
    return { errors: [{ path: file, message: "A manifest may hold at most 1MB." }], warnings: [] };
  const [folder, name] = [dirname(file), basename(file)];
  const manifest = { name, text: text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n") };
  const files = { folder, manifest, ignored: [], companions: [], hashes: { [name]: "" }, errors: [] };
  const { contract, errors, warnings } = (await import("../manifest/read-contract.js")).readContract(files);
  if (!contract) return { errors, warnings };
  const mayLoad = (from: Skill, reference: string) =>
    !isPathReference(reference) ||
    setup.catalog.isFreelyReadable(
      realPath(absolutePath(from.path, (parseReference(reference) as { path: string }).path)),
    );
  const checker = new WorkflowChecker(setup, { mayLoad });
  const skill: Skill = { contract, path: folder, scope: "workspace", sources: files.hashes, warnings };
  for (const action of entryPoints(contract)) await checker.visit(skill, action);
  return { contract, errors: checker.findings.errors, warnings: [...warnings, ...checker.findings.warnings] };
}
