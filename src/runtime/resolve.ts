import { posix } from "node:path";
import { probeKey } from "../catalog/scan.js";
import { toolOf } from "../catalog/tool.js";
import { CacheKind } from "../contract/caches.js";
import { entryPoints } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { partsOf } from "../contract/prompt.js";
import { parseReference } from "../contract/reference.js";
import type { SkillOffer } from "../effects/operation.js";
import { checkNotDenied } from "../policy/grant.js";
import { checkCalledPath } from "../resolution/called-paths.js";
import { type Resolution, type Setup, type Target, targetOf } from "../resolution/resolver.js";
import { Call } from "./call.js";
import { identifyCaller } from "./caller-checks.js";
import { chooseVersion } from "./canary.js";
import { checkCall } from "./checks.js";
import { checkMayExec, execTarget, isExec } from "./exec.js";
import type { Host } from "./host.js";
import type { CallOptions } from "./options.js";
import { jailFor } from "./prepare.js";
import { relayedTarget } from "./relayed.js";
import type { Authorized, Resolved } from "./stages.js";

const TARGETS = new CacheKind<Resolution, Target>();
const PARTS = new CacheKind<Target, Target[]>();

/** The first stage of the call path: who is calling, and which version of which entry point will run. */
export async function resolveForCaller(call: Call): Promise<Resolved> {
  call.host.history.checkRoom();
  const account = identifyCaller(call);
  const setup = call.above?.setup ?? (await call.host.setup());
  call.advance({ account, setup });
  if (call.above && call.isPart) return identify(call, { account, ...resolvePart(call.above, call.reference) });
  const resolution = await lookUp(call, setup);
  const { relayed } = call.options;
  if (relayed) return identify(call, { account, setup, resolution, target: relayedTarget(setup, resolution, relayed) });
  // A command names the files at the install path, so `exec` never takes a version on trial.
  if (isExec(call, resolution))
    return identify(call, { account, setup, resolution, target: await execTarget(call, setup, resolution) });
  // A durable run stays with the versions that it began with.
  const isOnTrial = resolution.skill.installation?.canary && !call.tree.durable && !call.options.checkPinned;
  const trial = isOnTrial ? await chooseVersion(call, setup, resolution) : undefined;
  if (trial && isUnprobed(trial.resolution))
    return identify(call, { account, ...withTarget(setup, await probe(call, setup, trial.resolution)) });
  const resolved = withTarget(setup, trial?.resolution ?? resolution);
  if (resolved.target.action.body.kind === "exec") checkMayExec(call, resolved.target.name);
  return identify(call, { account, canary: trial?.canary, ...resolved });
}

/** Resolves a call that will be checked and not run, so no caller is charged and no canary is drawn. */
export async function resolveForCheck(call: Call): Promise<Resolved> {
  const setup = call.above?.setup ?? (await call.host.setup());
  return identify(call, withTarget(setup, await lookUp(call, setup)));
}

/** Finds a skill as a call of it would, for a command that needs the contract. An npm package may be probed for that. */
export async function resolveSkill(host: Host, reference: string, options: CallOptions = {}): Promise<Resolution> {
  const call = new Call(host, reference, options);
  options.signal?.addEventListener("abort", () => call.cancellation.cancel(options.signal?.reason));
  return lookUp(call, await host.setup());
}

/** Describes a skill's entry points to a prompt's model. The skill is found just as a call from that prompt would find it. */
export async function skillOffers(parent: Call, reference: string): Promise<SkillOffer[]> {
  const call = new Call(parent.host, reference, parent.options, { parent });
  const unwatch = parent.cancellation.watch((reason) => call.cancellation.cancel(reason));
  const resolution = await lookUp(call, parent.authorized.setup).finally(unwatch);
  const { contract } = resolution.skill;
  const parsed = parseReference(reference);
  const [stem, range] = "path" in parsed ? [parsed.path, ""] : [parsed.name, parsed.range ? `@${parsed.range}` : ""];
  const actions = resolution.actionName === undefined ? entryPoints(contract) : [targetOf(resolution).action];
  return actions.map((action) => {
    const { name, description, input } = toolOf(contract, action);
    const own = action.name === undefined ? "" : `:${action.name}`;
    const isWrapped = input.wrapper !== undefined;
    return { name, description, input: input.schema, isWrapped, reference: stem + own + range };
  });
}

async function lookUp(call: Call, setup: Setup): Promise<Resolution> {
  const { above, options, reference } = call;
  if (!above && options.resume) {
    const { storedResolution } = await import("../durable/stored-resolution.js");
    return storedResolution(setup, call.host.approvals, options.resume.start, call.log);
  }
  if (above) checkCalledPath(setup, above.resolution.skill, above.authority, reference);
  const resolution = await setup.resolver.resolve(reference, above?.resolution.skill ?? options.from);
  return isUnprobed(resolution) ? probe(call, setup, resolution) : resolution;
}

function withTarget(setup: Setup, resolution: Resolution): Resolved {
  return { setup, resolution, target: setup.caches.remember(TARGETS, resolution, () => targetOf(resolution)) };
}

/** Names the skill in the result. From here on, the variables that it requests are hidden in records, even if it never starts. */
function identify(call: Call, resolved: Resolved): Resolved {
  const { name, action } = resolved.target;
  call.privacy.action = action;
  call.run.skill = name;
  call.run.version = resolved.resolution.skill.contract.version;
  for (const { kind, target } of action.permissions) {
    for (const variable of kind !== "env" ? [] : target ? [target] : (resolved.setup.config.env ?? []))
      call.privacy.addVariable(variable, process.env[variable]);
  }
  return call.advance(resolved);
}

/** A prompt's command or handler is the same skill as the prompt, so it shares the prompt's verified files and approval. */
function resolvePart({ setup, resolution, target: prompt, authority }: Authorized, reference: string): Resolved {
  const parts = setup.caches.remember(PARTS, prompt, () =>
    partsOf(prompt.action).map((action) => ({ name: `${prompt.name}:${action.name}`, action })),
  );
  const target = parts.find(({ action }) => `:${action.name}` === reference);
  if (!target) throw new SkillcellError("not_found", `\`${prompt.name}\` has no tool \`${reference.slice(1, 100)}\`.`);
  const { body } = target.action;
  for (const [word] of (body.kind === "process" && body.pipeline) || []) {
    const program = String(word).replace(/^\{\{.*?\}\}/, ".");
    for (const name of [program, posix.basename(program)])
      checkNotDenied(authority.grant, { kind: "exec", target: name }, `run \`${program}\``);
  }
  return { setup, resolution, target };
}

const isUnprobed = ({ skill }: Resolution): boolean => skill.contract.package?.isProbed === false;

/**
 * Runs an npm package that prints its own contract, and resolves the call again with that contract. The probe has no grant, so
 * it needs approval only if the package has dependencies to install.
 */
async function probe(call: Call, setup: Setup, resolution: Resolution): Promise<Resolution> {
  const { host, cancellation, reached } = call;
  const target = targetOf({ skill: resolution.skill });
  // The probe's checks are not the call's own, so the call goes back to where it was.
  const { verified } = await checkCall(call, { account: reached.account, setup, resolution, target }).finally(() =>
    call.advance(reached),
  );
  const { probePackage } = await import("../runners/process/npm-package.js");
  const contract = await probePackage({ ...verified, action: target.action }, host, {
    cancellation,
    announce: (message) => call.progress({ done: 0, message }),
    jail: () => jailFor(call, verified, target.action),
  });
  host.contentCache.set(probeKey(verified.snapshot.digest), contract, true);
  setup.resolver.invalidate();
  return setup.resolver.resolve(call.reference, call.above?.resolution.skill);
}
