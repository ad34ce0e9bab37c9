import type { Permission, PermissionKind } from "../contract/permission.js";
import { statOf } from "../disk/paths.js";
import type { PermissionRequest } from "./permission-requests.js";
import { holdsSecrets } from "./secret-links.js";

type Phrase = (target: string | undefined, place: string) => string;

const PHRASES: Record<PermissionKind, Phrase> = {
  "fs-read": (_path, place) => `read ${place}`,
  "fs-write": (_path, place) => `read, change and delete ${place}`,
  "secret-files": () => "read and change the files that look like secrets, such as .env, wherever it may use files",
  network: (origin) => `send data to, and fetch from, ${origin ?? "any public address on the internet"}`,
  dns: () => "look up host names, which can carry data out",
  exec: (program) => `run ${program === undefined ? "any program" : `the program ${program}`}, in a jail`,
  env: (name) =>
    name === undefined ? "see the environment variables that your configuration passes" : `see the value of $${name}`,
  secret: (name) => `use your secret ${name} in requests to its own origins, without seeing it`,
  service: (name) => `use your ${name} service`,
  skill: (name) => `call the skill ${name}`,
  llm: () => "send text to your language models, at your cost",
};

const DIRECT = "write directly, so that a failure can leave files half written, and not every change can be undone";

function placeInWords(target: string, workspace: string, opensSecrets: boolean): string {
  if (holdsSecrets(workspace, target)) return `${target}, which may hold keys and tokens`;
  if (statOf(target)?.isFile() ?? /[-.](?:wal|shm)$/.test(target)) return `the file ${target}`;
  const place = target === workspace ? `any file in the workspace (${workspace})` : `${target} and all under it`;
  return `${place}, ${opensSecrets ? "including" : "except"} files that look like secrets`;
}

/** One line for each permission. They are worded together, since `secret-files` widens the others. */
export function permissionsInWords(permissions: Permission[], workspace: string): string[] {
  const opensSecrets = permissions.some(({ kind }) => kind === "secret-files");
  return permissions.map(({ kind, target }) =>
    PHRASES[kind](target, kind.startsWith("fs-") ? placeInWords(target ?? workspace, workspace, opensSecrets) : ""),
  );
}

/** One line for each thing that the first skill could do, by itself or through the others. */
export function requestsInWords(asks: PermissionRequest[], workspace: string): string[] {
  const lines = asks.flatMap(({ name, path, permissions, dependencies, scripts, writesDirectly }) => {
    const own = permissionsInWords(permissions, workspace);
    if (scripts)
      own.unshift(`run its ${scripts === 1 ? "script" : `${scripts} scripts`}, and your own programs, in a jail`);
    if (writesDirectly) own.push(DIRECT);
    if (dependencies.length > 0) own.push(`install and run the packages ${dependencies.join(", ")}`);
    return path === asks[0]?.path ? own : own.map((line) => `through ${name}: ${line}`);
  });
  return [...new Set(lines)];
}
