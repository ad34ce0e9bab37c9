import { posix, resolve } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { nameProblem } from "../contract/reference.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { isLocal } from "../packages/sources/kinds.js";
import { parseSource } from "../packages/sources/parse.js";
import { lineageOf, type SourceRequest } from "../packages/sources/source.js";
import { type Candidate, candidatesFrom, discoverIn, renamed } from "./candidates.js";
import { withPins } from "./dependencies.js";
import type { Installer, InstallState } from "./installer.js";

const MAX_SKILLS = 200;

/**
 * Parses one entry of `uses`. A relative path names a sibling in the same source. A remote skill may not name local
 * files.
 */
function requestFor({ layout }: Installer, { name, entry }: Candidate, typed: string): SourceRequest {
  const { resolved } = entry;
  if (/^\.\.?\//.test(typed)) {
    const path = posix.join(resolved.path ?? "", typed).replace(/\/$/, "");
    if (resolved.type === "folder")
      return parseSource(`./${path}`, resolve(layout.base, resolved.location), layout.base);
    if (!/^\.\.(?:\/|$)/.test(path)) return { text: entry.source, source: { ...resolved, path } };
  } else {
    const request = parseSource(typed, layout.base, layout.base, resolved.registry);
    if (!isLocal(request.source) || isLocal(resolved)) return request;
  }
  throw new SkillcellError("permission_denied", `\`${name}\` may not use \`${typed}\`, which lies on this machine.`, {
    hint: "In `uses`, a path must stay within the skill's own source.",
  });
}

async function satisfies({ resolved }: LockEntry, { source, refAndPath }: SourceRequest): Promise<boolean> {
  const whole = (each: typeof source) => lineageOf({ ...each, path: each.type === "folder" ? each.path : undefined });
  if (whole(resolved) !== whole(source) && !(source.type === "folder" && source.location === resolved.location))
    return false;
  if (source.commit ?? source.release) return source.commit === resolved.commit && source.release === resolved.release;
  if (source.ref === undefined || source.ref === resolved.ref || refAndPath) return true;
  const { default: inRange } = await import("semver/functions/satisfies.js");
  return source.type === "npm" && inRange(resolved.release ?? "", source.ref);
}

async function fetchUsed(installer: Installer, user: string, name: string, request: SourceRequest): Promise<Candidate> {
  const listing = await discoverIn(installer, request, { names: [request.skill ?? name] });
  const own = listing.found.find(({ path }) => path === listing.start);
  const wanted =
    (request.skill === undefined ? own : undefined) ??
    listing.found.find((each) => each.name === (request.skill ?? name)) ??
    (listing.found.length === 1 && listing.found[0]);
  if (!wanted)
    throw new SkillcellError("not_found", `\`${user}\` uses \`${name}\`, and \`${request.text}\` has no such skill.`);
  return renamed((await candidatesFrom(installer, listing, [wanted]))[0] as Candidate, name);
}

/**
 * Returns the chosen skills, followed by every skill that they use and that is not yet installed. A scope holds one
 * version of each name, so incompatible needs are a conflict.
 *
 * `state` is absent for skills that run from the store. Those get no lock entry, so their packages are not pinned.
 */
export async function withUsed(
  installer: Installer,
  chosen: Candidate[],
  state: InstallState | undefined,
): Promise<Candidate[]> {
  const all = new Map(chosen.map((candidate) => [candidate.name, candidate]));
  for (const user of all.values()) {
    for (const [name, typed] of Object.entries(user.contract.uses)) {
      if (nameProblem(name) || all.size > chosen.length + MAX_SKILLS)
        throw new SkillcellError(
          "invalid_manifest",
          `\`${user.name}\` cannot use \`${name}\`: ${nameProblem(name) ?? "there are too many"}.`,
        );
      const request = requestFor(installer, user, typed);
      const present = all.get(name)?.entry ?? state?.entry(name);
      if (present && (await satisfies(present, request))) continue;
      const used = await fetchUsed(installer, user.name, name, request);
      if (present?.digest === used.entry.digest) continue;
      const isSibling = /^\./.test(typed) && present && lineageOf(present.resolved) === lineageOf(used.entry.resolved);
      const isFree =
        !all.has(name) && (isSibling || (present?.indirect && state?.usersOf(name).every((each) => all.has(each))));
      if (present && !isFree) {
        throw new SkillcellError(
          "conflict",
          `\`${user.name}\` uses \`${name}\` from \`${typed}\`, and here it is ${present.version} from \`${present.source}\`.`,
          {
            hint: `Bring \`${name}\` to a version that suits all its users, or install in another scope.`,
          },
        );
      }
      const indirect = present ? present.indirect : true;
      all.set(name, { ...used, entry: { ...used.entry, agents: present?.agents ?? user.entry.agents, indirect } });
    }
  }
  const candidates: Candidate[] = [];
  for (const each of all.values()) candidates.push(state ? await withPins(installer, each) : each);
  return candidates;
}
