import { actionOf, type Catalog, type ResolvedReference } from "../catalog/catalog.js";
import { CacheKind, type Caches } from "../contract/caches.js";
import { type Action, qualifiedName, type Skill } from "../contract/contract.js";
import type { StoredCopy } from "../contract/installation.js";
import { isPathReference } from "../contract/reference.js";
import { type CheckBatch, Fingerprints } from "../disk/fingerprints.js";
import { pathFrom } from "../manifest/skill-files.js";
import type { Config } from "../policy/config.js";
import { type VerifiedSkill, type Verifier, verifySkill } from "./verify.js";

/*
 * This folder answers questions about skills without running them: what a reference names (`Resolver`), which bytes that is
 * (`verifySkill`), and which permissions it and the skills that it calls would request (`reach.ts`). The call path uses those
 * answers, and so do commands such as `info` and `approve`.
 */

/** Everything that follows from one reading of the configuration. The host makes a new one when a setting changes. */
export interface Setup {
  readonly workspace: string;
  readonly config: Config;
  readonly catalog: Catalog;
  readonly resolver: Resolver;
  readonly caches: Caches;
  /** The skills roots and settings files, which no grant can change without a person. */
  readonly readOnly: string[];
}

/** What a reference means, for as long as none of the files behind it change. */
export interface Resolution extends Readonly<ResolvedReference> {
  readonly fingerprints: Fingerprints;
  /** The catalog's state when the name was looked up. It is absent for a path. */
  readonly catalogState?: object;
  /** Given where the skill is not to be read from disk, as for the workflow that a durable run stored. */
  readonly verified?: VerifiedSkill;
}

/** The one entry point that a call runs. */
export interface Target {
  readonly name: string;
  readonly action: Action;
}

export function targetOf(resolved: ResolvedReference): Target {
  const action = actionOf(resolved);
  return { name: qualifiedName(resolved.skill.contract, action), action };
}

const MAX_RESOLUTIONS = 4096;
const VERIFIED = new CacheKind<Resolution, VerifiedSkill | Promise<VerifiedSkill>>();

/** Resolves and verifies skills. Calls that arrive together share one resolution, and so one verification and one bundle. */
export class Resolver {
  readonly #host: Verifier & { batch: CheckBatch };
  readonly #catalog: Catalog;
  readonly #verified: WeakMap<Resolution, VerifiedSkill | Promise<VerifiedSkill>>;
  readonly #resolutions = new Map<string, Resolution | Promise<Resolution>>();

  constructor(host: Verifier & { batch: CheckBatch }, catalog: Catalog, caches: Caches) {
    this.#host = host;
    this.#catalog = catalog;
    this.#verified = caches.of(VERIFIED);
  }

  /** `from` is the skill that uses the reference. The result is not a promise where the last answer still holds. */
  resolve(reference: string, from?: Pick<Skill, "scope" | "path" | "installation">): Resolution | Promise<Resolution> {
    const [resolutions, catalog] = [this.#resolutions, this.#catalog];
    const key = from ? `${from.scope}\0${from.path}\0${from.installation?.installPath}\0${reference}` : reference;
    const known = resolutions.get(key);
    if (known && (known instanceof Promise || this.#isCurrent(known))) return known;
    if (resolutions.size >= MAX_RESOLUTIONS) resolutions.clear();
    const fingerprints = new Fingerprints();
    const isPath = isPathReference(reference);
    // The path may be a link, which may later lead elsewhere.
    if (isPath) fingerprints.add(pathFrom(from ?? { path: this.#host.workspace }, reference.replace(/:[^:/\\]+$/, "")));
    const resolving = catalog
      .resolve(reference, from)
      .finally(() => resolutions.delete(key))
      .then((resolved) => {
        const resolution = { ...resolved, fingerprints, catalogState: isPath ? undefined : (catalog.state ?? {}) };
        resolutions.set(key, resolution);
        return resolution;
      });
    resolutions.set(key, resolving);
    return resolving;
  }

  /** Resolves a copy in the store, such as a canary, as if it were installed. */
  resolveCopy(copy: StoredCopy, actionName: string | undefined): Resolution | Promise<Resolution> {
    const reference = copy.path + (actionName === undefined ? "" : `:${actionName}`);
    const known = this.#resolutions.get(reference);
    // The same copy may be on trial a second time, with other pinned packages.
    if (known && "skill" in known && known.skill.installation?.dependencies !== copy.dependencies)
      this.#resolutions.delete(reference);
    this.#catalog.admit(copy);
    return this.resolve(reference);
  }

  /** Verifies a resolution's skill once. A failure is not cached. */
  verify(resolution: Resolution): VerifiedSkill | Promise<VerifiedSkill> {
    const known = resolution.verified ?? this.#verified.get(resolution);
    if (known) return known;
    const verifying = verifySkill(this.#host, resolution.skill, resolution.fingerprints);
    this.#verified.set(resolution, verifying);
    verifying.then(
      (verified) => this.#verified.set(resolution, verified),
      () => this.#verified.delete(resolution),
    );
    return verifying;
  }

  async resolveAndVerify(reference: string): Promise<VerifiedSkill> {
    return this.verify(await this.resolve(reference));
  }

  /**
   * Makes every later lookup start afresh, which drops all that was derived from earlier ones. Call it after a change that no
   * file's fingerprint shows, such as a worker that joined.
   */
  invalidate(): void {
    this.#catalog.forget();
    this.#resolutions.clear();
  }

  /** A resolution has the fingerprints of its skill's files only once verification has begun. */
  #isCurrent(resolution: Resolution): boolean {
    const { catalogState, fingerprints } = resolution;
    return (
      this.#verified.has(resolution) &&
      (!catalogState || catalogState === this.#catalog.state) &&
      fingerprints.seemUnchanged(this.#host.batch)
    );
  }
}
