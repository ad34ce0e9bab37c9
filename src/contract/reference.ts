import { SkillcellError } from "./errors.js";

/** `name[:action][@range]`, or `path[:action]`. */
export type Reference = { action?: string } & ({ path: string } | { name: string; range?: string });

const MAX_NAME_LENGTH = 214;

/** Why a text cannot name a skill or an action, or `undefined` if it can. */
export function nameProblem(name: string): string | undefined {
  if (name.trim() === "") return "it is empty";
  if (/[/\\@:]/.test(name)) return "it has a `/`, `\\`, `@` or `:`";
  if (/[\p{Cc}\p{Bidi_Control}]/u.test(name)) return "it has a control character";
  if (/^[.\-\s]|\s$/.test(name)) return "it starts with `.`, `-` or a space, or ends with a space";
  if ([...name].length > MAX_NAME_LENGTH) return `it is longer than ${MAX_NAME_LENGTH} characters`;
  return undefined;
}

/** The form in which `_` and `-` count as the same. */
export function looseName(name: string): string {
  return name.replaceAll("_", "-");
}

export function isPathReference(text: string): boolean {
  return /^(?:[./]|[A-Za-z]:[\\/])/.test(text);
}

export function parseReference(text: string): Reference {
  if (isPathReference(text)) {
    const [, path = text, action] = /^(.+):([^:/\\]+)$/s.exec(text) ?? [];
    return { path, action: action?.normalize("NFC") };
  }
  const [, name, action, range] = /^([^:@/]+)(?::([^:@/]+))?(?:@(.+))?$/s.exec(text.normalize("NFC")) ?? [];
  if (name === undefined) {
    throw new SkillcellError("usage", `\`${text}\` is neither a skill's name nor a path.`, {
      hint: "Write `name`, `name:action` or `name@range`. A path starts with `./` or `/`.",
    });
  }
  return { name, action, range };
}
