import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "ini";
import { SkillcellError, systemCode } from "../../contract/errors.js";
import { reasonOf } from "../../disk/files.js";
import { absolutePath } from "../../disk/paths.js";
import { usersEnvironment } from "../dependencies/npm-dependencies.js";

type Settings = Record<string, unknown>;

function readIfThere(path: string): string {
  try {
    return readFileSync(absolutePath(process.cwd(), path), "utf8");
  } catch (error) {
    if (systemCode(error) === "ENOENT") return "";
    throw new SkillcellError("invalid_config", `Cannot read \`${path}\`, of your npm settings: ${reasonOf(error)}.`);
  }
}

function fromFile(path: unknown): Settings {
  const fill = (text: string) =>
    text.replace(/\$\{([^${}?]+)(\?)?\}/g, (all, name: string, optional) => process.env[name] ?? (optional ? "" : all));
  const entries = Object.entries(parse(readIfThere(String(path))));
  return Object.fromEntries(
    entries.map(([key, value]) => [fill(key), typeof value === "string" ? fill(value) : value]),
  );
}

function fromEnvironment(): Settings {
  const entries = Object.entries(usersEnvironment()).flatMap(([name, value]) => {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    if (!key || !value) return [];
    return [[key.startsWith("//") ? key : key.replace(/(?!^)_/g, "-").toLowerCase(), value]];
  });
  return Object.fromEntries(entries);
}

/**
 * The user's npm settings, in the form that `npm-registry-fetch` takes. The workspace's `.npmrc` is ignored, because a
 * cloned project could use it to send the user's token to any server.
 */
export function npmSettings(): Settings {
  const variables = fromEnvironment();
  const user = { ...fromFile(variables.userconfig ?? "~/.npmrc"), ...variables };
  const prefix = String(user.prefix ?? dirname(dirname(process.execPath)));
  const all = { ...fromFile(user.globalconfig ?? join(prefix, "etc", "npmrc")), ...user };
  return {
    ...Object.fromEntries(Object.entries(all).filter(([key]) => /^\/\/|^(?:@.+:)?registry$/.test(key))),
    proxy: all["https-proxy"] || all.proxy || undefined,
    noProxy: all.noproxy,
    ca: all.cafile ? readIfThere(String(all.cafile)) : all.ca,
    strictSSL: String(all["strict-ssl"]) !== "false",
  };
}
