import { SkillcellError } from "../../contract/errors.js";
import { formatOrigin, originCovers, originOf } from "../../contract/origin.js";
import type { Config } from "../../policy/config.js";
import { checkNamed, denial, type Grant, targetsOf } from "../../policy/grant.js";

const PLACEHOLDER = /<secret:(\w+)>/g;

export function placeholderOf(name: string): string {
  return `<secret:${name}>`;
}

/** The granted secrets that have a value, by name. */
export function secretValues(grant: Grant, { secrets = {} }: Config): [name: string, value: string][] {
  return targetsOf(grant, "secret").flatMap((name): [string, string][] => {
    const value = Object.hasOwn(secrets, name) ? process.env[secrets[name]?.env ?? ""]?.trim() : undefined;
    return value ? [[name, value]] : [];
  });
}

const sending = (name: string, url: URL): string => `send the secret \`${name}\` to \`${formatOrigin(originOf(url))}\``;

export function checkSecrets(header: string, url: URL, grant: Grant): void {
  for (const [, name = ""] of header.matchAll(PLACEHOLDER))
    checkNamed(grant, { kind: "secret", target: name }, sending(name, url));
}

/** Replaces a header's placeholders with secret values. Throws unless the URL is among each secret's origins. */
export function fillSecrets(header: string, url: URL, grant: Grant, config: Config): string {
  return header.replace(PLACEHOLDER, (_placeholder, name: string) => {
    const needed = { kind: "secret", target: name } as const;
    const attempt = sending(name, url);
    checkNamed(grant, needed, attempt);
    const secret = config.secrets && Object.hasOwn(config.secrets, name) ? config.secrets[name] : undefined;
    if (!secret) {
      const hint = `Add \`secrets: { ${name}: { env: VARIABLE, origins: [${url.origin}] } }\` to \`${config.file}\`.`;
      throw new SkillcellError("requirement_missing", `The secret \`${name}\` is not configured.`, { hint });
    }
    if (!secret.origins.some((origin) => originCovers(origin, originOf(url)))) {
      throw denial(
        needed,
        attempt,
        "that is not one of its origins",
        `Add it to \`secrets.${name}.origins\` in \`${config.file}\`.`,
      );
    }
    const value = process.env[secret.env]?.trim();
    if (value && /^[\x20-\x7e]+$/.test(value)) return value;
    throw new SkillcellError("requirement_missing", `The secret \`${name}\` has no value that a header can carry.`, {
      hint: `Set \`${secret.env}\` to one line of ASCII text.`,
    });
  });
}

export function hasPlaceholder(header: string): boolean {
  return header.search(PLACEHOLDER) >= 0;
}
