import type { Permission, PermissionKind } from "../contract/permission.js";
import type { Ask } from "./asks.js";

type Phrase = (target: string | undefined, place: string) => string;

const PHRASES: Record<PermissionKind, Phrase> = {
  "fs-read": (_path, place) => `read ${place}, including any keys and tokens there`,
  "fs-write": (_path, place) => `read, change and delete ${place}`,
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

const UNSHIELDED =
  "write at once, from a jail, which shields `.git`, skills and agents' settings only where they already exist at the top of a granted folder";

export function permissionInWords({ kind, target }: Permission, workspace: string): string {
  return PHRASES[kind](
    target,
    target === workspace ? `any file in the workspace (${workspace})` : `${target} and all under it`,
  );
}

/** One line for each thing that the first skill could do, by itself or through the others. */
export function asksInWords(asks: Ask[], workspace: string): string[] {
  const lines = asks.flatMap(({ name, path, permissions, dependencies, isJailed }) => {
    const own = permissions.map((permission) => permissionInWords(permission, workspace));
    const startsPrograms = isJailed || permissions.some(({ kind }) => kind === "exec");
    if (startsPrograms && permissions.some(({ kind }) => kind === "fs-write")) own.push(UNSHIELDED);
    if (dependencies.length > 0) own.push(`install and run the packages ${dependencies.join(", ")}`);
    return path === asks[0]?.path ? own : own.map((line) => `through ${name}: ${line}`);
  });
  return [...new Set(lines)];
}
