import { homedir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { isFilePermission } from "../../contract/permission.js";
import { isInside, realPath, statOf } from "../../disk/paths.js";
import type { JailName, Mount } from "../../sandbox/jail/backends/backend.js";
import { userTools } from "../../sandbox/jail/files/user-tools.js";
import type { ProgramRequest } from "../../sandbox/jail/request.js";
import { withPackageMounts } from "../jail-request.js";
import type { Execution, Facilities, Subject } from "../runner.js";
import { browserLaunchers, gitSettings, NODE_PRELOAD, privateHome, variablesFor } from "./environment.js";
import { linkingCode } from "./home-links.js";
import type { Provision } from "./provision-types.js";

/* The jail of `exec` and of an MCP server. It has the user's own programs and settings, and a home folder that lasts. */

const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";
const joined = (...lists: (string | undefined)[]): string => lists.filter(Boolean).join(delimiter);

/** The other names of a skill's folder, such as an agent's link to it. */
function aliasesOf({ skill }: Subject, { workspace }: Facilities, used: string[] = []): string[] {
  const roots = [workspace, homedir()].flatMap((base) =>
    [".agents/skills", ".claude/skills"].map((each) => join(base, each)),
  );
  const names = roots.flatMap((root) => [basename(skill.path), skill.contract.name].map((name) => join(root, name)));
  // A link in the workspace is in the jail already.
  names.push(...used.filter((path) => !isInside(workspace, path)));
  return [...new Set(names)].filter((path) => path !== skill.path && realPath(path) === skill.path);
}

/** A program whose writes are discarded gets the jail's own home, which goes with the jail. */
export function homeFor(
  { skill }: Subject,
  { home }: Facilities,
  execution: Execution,
  jail: JailName,
): string | undefined {
  const { discardsWrites, grant, caller } = execution;
  return discardsWrites || jail === "none" ? undefined : privateHome(home, skill, grant.workspace, caller);
}

export async function requestWithUserTools(
  subject: Subject,
  facilities: Facilities,
  { words, provision }: { words: string[]; provision: Provision },
  execution: Execution,
): Promise<ProgramRequest> {
  const { skill, snapshot } = subject;
  const { grant, limits, discardsWrites, attachment } = execution;
  const jail = await execution.jail();
  const tools = userTools(grant.workspace, grant.cwd, facilities.contentCache);
  const git = gitSettings();
  const readable = [...tools.readable, ...git.readable];
  const aliases = aliasesOf(subject, facilities, attachment?.aliases);
  const granted = grant.permissions.filter(isFilePermission).map(({ target = "" }) => target);
  const hasMounts = ["bubblewrap", "gvisor"].includes(jail.backend.name);
  const home = homeFor(subject, facilities, execution, jail.backend.name);
  const links = home ? linkingCode(home, [...readable, ...aliases, skill.path], granted) : undefined;
  for (const message of links?.notes ?? []) execution.log({ level: "warn", message });
  const replaced = hasMounts ? browserLaunchers() : new Map<string, string>();
  if ((hasMounts || process.platform === "darwin") && git.config !== "") replaced.set("/etc/gitconfig", git.config);
  if (hasMounts) replaced.set(NODE_PRELOAD.path, NODE_PRELOAD.text);
  const extra: Mount[] = [
    ...(home ? [{ path: home, access: "write" as const, source: hasMounts ? home : undefined }] : []),
    ...aliases.map((path): Mount => ({ path, access: "link", target: skill.path })),
    ...tools.hidden.map((path): Mount => ({ path, access: "hidden", isFolder: statOf(path)?.isDirectory() === true })),
  ];
  const own = { ...tools.env, ...variablesFor(skill, grant.cwd, [grant.workspace, skill.path]), ...execution.env };
  const lists = ["PYTHONPATH", "NODE_PATH"].filter((name) => provision.env[name]);
  const env = {
    ...{ ...own, ...provision.env, ...(home && { HOME: home }) },
    ...Object.fromEntries(lists.map((name) => [name, joined(own[name], provision.env[name])])),
    ...(hasMounts && { NODE_OPTIONS: `--require=${NODE_PRELOAD.path} ${execution.env.NODE_OPTIONS ?? ""}`.trim() }),
    PATH: joined(...provision.bins, process.env.PATH || SYSTEM_PATH),
    ...(execution.traceparent && { TRACEPARENT: execution.traceparent }),
  };
  return {
    ...{ jail, grant, limits, env, discardsWrites, programs: [], hasOwnEnvironment: true },
    cache: facilities.contentCache,
    command: links?.code ? ["/bin/sh", "-c", links.code, "skillcell", ...words] : words,
    baseMounts: withPackageMounts(
      {
        ...{ folder: skill.path, readable: [...readable, ...provision.readable], extra, replaced },
        // A virtual environment that the user made in the skill's folder is one of their tools. Compiled Python is not.
        unverified: snapshot.caches
          .filter((name) => basename(name) === "__pycache__")
          .map((name) => join(skill.path, name)),
      },
      provision.mounts,
    ),
  };
}
