import { unescape as decode } from "node:querystring";
import { SkillcellError } from "../contract/errors.js";
import type { Config } from "./config.js";

/** Returns `undefined` if the variable is unset, or has characters that a header cannot hold. */
export function modelKeyIn(variable: string): string | undefined {
  return /^[\x21-\x7e]+$/.exec(process.env[variable]?.trim() ?? "")?.[0];
}

export function smtpUrlIn(variable: string): string {
  const url = process.env[variable]?.trim() ?? "";
  if (/^smtps?:\/\//.test(url) && URL.canParse(url) && new URL(url).hostname) return url;
  throw new SkillcellError("requirement_missing", `\`${variable}\` holds no SMTP address.`, {
    hint: "Set it like `smtps://user:password@mail.example.com:465`, with the password percent-encoded.",
  });
}

/** The values that the configuration names and that no record may hold, each with its variable. */
export function credentialsOf({
  secrets = {},
  models = [],
  services,
}: Config): [variable: string, value: string | undefined][] {
  const smtp = services?.email?.smtp.env;
  const url = process.env[smtp ?? ""]?.trim() ?? "";
  const password = URL.canParse(url) ? decode(new URL(url).password) : undefined;
  const variables = [
    ...Object.values(secrets).map(({ env }) => env),
    ...models.flatMap(({ keyVariable }) => keyVariable ?? []),
  ];
  const found = variables.map((name): [string, string | undefined] => [name, process.env[name]]);
  return smtp && password ? [...found, [smtp, url], [smtp, password]] : found;
}
