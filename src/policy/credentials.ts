import { unescape as decode } from "node:querystring";
import type { Config } from "./config.js";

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
