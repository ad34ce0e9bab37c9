import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Limits, lowerLimits, MAX_MANIFEST_BYTES } from "../contract/limits.js";
import type { OriginPattern } from "../contract/origin.js";
import { isFilePermission, type Permission } from "../contract/permission.js";
import { type Problem, problemError } from "../contract/problem.js";
import type { ContentCache } from "../disk/content-cache.js";
import { decodeText, readBounded, reasonOf } from "../disk/files.js";
import type { Fingerprints } from "../disk/fingerprints.js";
import { absolutePath, isInside, realPath, statOf } from "../disk/paths.js";
import type { ConfigKeys, ConfigReading } from "./config-shape.js";

export interface Policy {
  deny: Permission[];
  /** An origin must be in every one of these lists. */
  originLists: OriginPattern[][];
  ceilings: Partial<Limits>;
  requireSignature: boolean;
  /** A skill's source must match a pattern in every one of these lists. */
  sourceLists: string[][];
  /** Each file's minimum age in milliseconds. A file's exceptions apply only to its own age. */
  releaseAges: { age: number; except: string[] }[];
  /** The least severity of a review's finding that stops an install. */
  blockOn: "blocking" | "warning";
}

/** The user's settings, narrowed by the workspace's. */
export interface Config
  extends Pick<ConfigKeys, "env" | "secrets" | "services" | "models" | "server" | "files" | "mcp" | "history"> {
  /** The user's file, whether or not it exists. */
  file: string;
  userPaths: string[];
  workspacePaths: string[];
  /** Names, and real paths of folders. */
  disabled: string[];
  policy: Policy;
  warnings: Problem[];
}

interface ConfigPlaces {
  home: string;
  workspace: string;
  /** The folders above the workspace whose `skillcell.yaml` narrows it too. */
  enclosing?: string[];
  config?: string;
}

function readText(path: string): string {
  try {
    return decodeText(readBounded(path, MAX_MANIFEST_BYTES));
  } catch (error) {
    const hint = "A configuration file is UTF-8 YAML. Nothing runs without the settings that it may hold.";
    throw problemError("invalid_config", [{ path, message: `Cannot read this file: ${reasonOf(error)}.`, hint }]);
  }
}

function searchPaths({ paths = [], skills = [] }: ConfigKeys, base: string): { path: string; enabled: boolean }[] {
  const items = [...paths.map((path) => ({ path, enabled: true })), ...skills];
  return items.map(({ path, enabled = true }) => ({ path: absolutePath(base, path), enabled }));
}

function narrow(policy: Policy, { policy: more = {}, sandbox = {} }: ConfigKeys): Policy {
  const offline: Permission[] = sandbox.network_mode === "none" ? [{ kind: "network" }, { kind: "dns" }] : [];
  const memory = sandbox.memory_limit_mb === undefined ? {} : { memory: sandbox.memory_limit_mb };
  return {
    deny: [...policy.deny, ...(more.deny ?? []), ...offline],
    originLists: more.allowedOrigins ? [...policy.originLists, more.allowedOrigins] : policy.originLists,
    ceilings: lowerLimits(lowerLimits(policy.ceilings, more.limits ?? {}), memory),
    requireSignature: policy.requireSignature || more.requireSignature === true,
    sourceLists: more.allowedSources ? [...policy.sourceLists, more.allowedSources] : policy.sourceLists,
    releaseAges: more.minimumReleaseAge
      ? [...policy.releaseAges, { age: more.minimumReleaseAge, except: more.minimumReleaseAgeExclude ?? [] }]
      : policy.releaseAges,
    blockOn: more.blockOn === "warning" ? "warning" : policy.blockOn,
  };
}

/** A path among the patterns of sources starts at the folder of the file that lists it. */
function withAbsoluteSources(keys: ConfigKeys, folder: string): ConfigKeys {
  const absolute = (patterns?: string[]) =>
    patterns?.map((pattern) => (/^(?:\.\.?|~)(?:[\\/]|$)/.test(pattern) ? absolutePath(folder, pattern) : pattern));
  const { allowedSources, minimumReleaseAgeExclude } = keys.policy ?? {};
  const sources = {
    allowedSources: absolute(allowedSources),
    minimumReleaseAgeExclude: absolute(minimumReleaseAgeExclude),
  };
  return { ...keys, policy: { ...keys.policy, ...sources } };
}

/** Only the keys of an enclosing folder's file that narrow. The paths in them start at that folder. */
function narrowingKeys(keys: ConfigKeys, folder: string): ConfigKeys {
  const deny = keys.policy?.deny?.map((each) =>
    isFilePermission(each) && each.target !== undefined ? { ...each, target: absolutePath(folder, each.target) } : each,
  );
  const switchedOff = searchPaths(keys, folder).flatMap(({ path, enabled }) => (enabled ? [] : [realPath(path)]));
  return {
    policy: { ...keys.policy, deny },
    sandbox: keys.sandbox,
    disabled: [...(keys.disabled ?? []), ...switchedOff],
  };
}

export async function loadConfig(
  places: ConfigPlaces,
  cache: ContentCache,
  fingerprints: Fingerprints,
): Promise<Config> {
  async function read(path: string, owner: "user" | "workspace", isNamed = false): Promise<Required<ConfigReading>> {
    const isAbsent = !fingerprints.add(path) && !statOf(path, lstatSync);
    if (isAbsent && !isNamed) return { keys: {}, errors: [], warnings: [], pathLines: [] };
    const text = readText(path);
    const parse = async () => (await import("./config-shape.js")).readConfigText(path, text, owner);
    const { keys, ...rest } = await cache.remember(["config", path, owner, text], parse);
    if (!keys) throw problemError("invalid_config", rest.errors);
    return { keys: withAbsoluteSources(keys, dirname(path)), ...rest };
  }

  const file = places.config ?? join(places.home, "config.yaml");
  const workspaceFile = join(places.workspace, "skillcell.yaml");
  const user = await read(file, "user", places.config !== undefined);
  const local = await read(workspaceFile, "workspace");
  const layers = [user.keys, local.keys];
  for (const folder of places.enclosing ?? [])
    layers.push(narrowingKeys((await read(join(folder, "skillcell.yaml"), "workspace")).keys, folder));
  const userPaths = searchPaths(user.keys, dirname(file));
  const workspacePaths = searchPaths(local.keys, places.workspace);
  for (const [at, { path }] of workspacePaths.entries()) {
    if (isInside(places.workspace, realPath(path))) continue;
    const problem = {
      message: `\`${path}\` is outside the workspace.`,
      hint: "List it under `paths` in your own `config.yaml`.",
    };
    throw problemError("invalid_config", [{ path: workspaceFile, line: local.pathLines[at], ...problem }]);
  }
  const switchedOff = [...userPaths, ...workspacePaths]
    .filter(({ enabled }) => !enabled)
    .map(({ path }) => realPath(path));
  const open: Policy = {
    deny: [],
    originLists: [],
    ceilings: {},
    requireSignature: false,
    sourceLists: [],
    releaseAges: [],
    blockOn: "blocking",
  };
  const { env, secrets, services, models, server, files, mcp, history } = user.keys;
  return {
    file,
    userPaths: userPaths.map(({ path }) => path),
    workspacePaths: workspacePaths.map(({ path }) => path),
    disabled: [...layers.flatMap(({ disabled = [] }) => disabled), ...switchedOff].map((name) => name.normalize("NFC")),
    policy: layers.reduce(narrow, open),
    warnings: [...user.warnings, ...local.warnings],
    env,
    secrets,
    services,
    models,
    server,
    files,
    mcp,
    history,
  };
}
