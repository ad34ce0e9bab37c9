import { SkillcellError } from "./errors.js";
import { didYouMean, listOf } from "./nearest.js";
import { formatOrigin, parseOrigin } from "./origin.js";
import { parseReference } from "./reference.js";

export interface Permission {
  kind: PermissionKind;
  /** A path, an origin or a name. Without one, the kind has its widest meaning. */
  target?: string;
  /** For a resolved path, the link by which it was named. */
  via?: string;
}

interface Grammar {
  argument: "none" | "optional" | "required";
  /** Returns a target's canonical spelling, or `undefined` if it means the same as no target. */
  read?(target: string): string | undefined;
}

const GRAMMAR = {
  "fs-read": { argument: "optional", read: readPath },
  "fs-write": { argument: "optional", read: readPath },
  "secret-files": { argument: "none" },
  network: { argument: "optional", read: readOrigin },
  dns: { argument: "none" },
  exec: { argument: "optional", read: (program) => (program === "*" ? undefined : program) },
  env: { argument: "optional", read: readVariable },
  secret: { argument: "required", read: readVariable },
  service: { argument: "required" },
  skill: { argument: "required", read: (reference) => parseReference(reference) && reference.normalize("NFC") },
  llm: { argument: "none" },
} satisfies Record<string, Grammar>;

export type PermissionKind = keyof typeof GRAMMAR;
export const PERMISSION_KINDS = Object.keys(GRAMMAR) as PermissionKind[];

/** These characters could make an approval prompt show something other than what it grants. */
const CONTROL = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

const ALIASES = new Map([
  ["read:file", "fs-read"],
  ["write:file", "fs-write"],
  ["execute:shell", "exec"],
  ["process-env", "env"],
  ["dns:resolve", "dns"],
]);

function usageError(message: string, hint: string): SkillcellError {
  return new SkillcellError("usage", message, { hint });
}

/** A last slash stays after a space, which would otherwise be trimmed when the permission is read again. */
function readPath(target: string): string | undefined {
  const path = target.replace(/(^|\/)\*{1,2}$/, "$1").replace(/(?<=\S)\/+$/, "");
  if (path.includes("*")) throw usageError(`\`${target}\` is a pattern, not a path.`, "Name a file or a whole folder.");
  return path === "" || path === "." ? undefined : path;
}

function readOrigin(target: string): string | undefined {
  if (target === "*") return undefined;
  const origin = parseOrigin(target);
  if (origin) return formatOrigin(origin);
  throw usageError(
    `\`${target}\` is not an origin.`,
    "Give a scheme and a host, with no path: `https://api.example.com`, `https://*.example.com` or `tcp://host:5432`.",
  );
}

function readVariable(name: string): string {
  if (/^[A-Za-z_][A-Za-z0-9_]*$/.test(name)) return name;
  throw usageError(
    `\`${name}\` is not a variable's name.`,
    "Use letters, digits and `_`, one name for each permission.",
  );
}

/**
 * Parses one permission in any of its spellings. `fs:<path>` expands to two. A denial may omit its argument, and then
 * denies the whole kind.
 */
export function parsePermission(written: string, purpose: "grant" | "denial" = "grant"): Permission[] {
  const text = ALIASES.get(written.trim()) ?? written.trim();
  const shown = text.replace(CONTROL, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);
  if (shown !== text)
    throw usageError(`\`${shown}\` has a control character.`, "Write a permission as one line of plain text.");
  const [kind = "", ...rest] = text.split(":");
  const target = rest.length > 0 ? rest.join(":").trim() : undefined;
  if (kind === "fs") {
    return ["fs-read", "fs-write"].flatMap((each) => parsePermission(each + text.slice(kind.length), purpose));
  }
  if (!Object.hasOwn(GRAMMAR, kind)) {
    const hint = didYouMean(kind, PERMISSION_KINDS) ?? `The permissions are ${listOf(PERMISSION_KINDS)}.`;
    throw usageError(`\`${written}\` is not a permission.`, hint);
  }
  const known = kind as PermissionKind;
  const { argument, read = (name) => name }: Grammar = GRAMMAR[known];
  if (target === "" || (target === undefined && argument === "required" && purpose === "grant")) {
    throw usageError(`\`${written}\` names nothing.`, `Write what it opens after the colon: \`${kind}:<name>\`.`);
  }
  if (target !== undefined && argument === "none")
    throw usageError(`\`${kind}\` takes no argument.`, `Write \`${kind}\`.`);
  const canonical = target === undefined ? undefined : read(target);
  return [canonical === undefined ? { kind: known } : { kind: known, target: canonical }];
}

export function formatPermission({ kind, target }: Permission): string {
  return target === undefined ? kind : `${kind}:${target}`;
}

export function isFilePermission({ kind }: Permission): boolean {
  return kind === "fs-read" || kind === "fs-write";
}

export function distinctPermissions(permissions: Permission[]): Permission[] {
  return [...new Map(permissions.map((permission) => [formatPermission(permission), permission])).values()];
}
