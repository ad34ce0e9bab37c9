import validRange from "semver/ranges/valid.js";
import { isRecord } from "../../contract/json.js";
import type { Problem } from "../../contract/problem.js";

export const NPM_NAME = "(?:@[a-z0-9][\\w.-]*/)?[a-z0-9][\\w.-]*";
const IS_NAME = new RegExp(`^${NPM_NAME}$`, "i");
const ALIAS = new RegExp(`^npm:${NPM_NAME}(?:@|$)`, "i");
const NPM_IMPORT = new RegExp(`\\b(?:from|import)\\s*\\(?["']npm:(${NPM_NAME})(?:@([^/"'\\n]+))?[/"']`, "gi");
/** Development packages that start a script, and so are needed though no script imports them. */
const STARTERS = ["bun", "tsx", "ts-node"];

export interface NpmDeclaration {
  dependencies: Record<string, string>;
  problems: Problem[];
}

function isRegistryRange(range: unknown): range is string {
  if (typeof range !== "string" || range.length > 256) return false;
  const plain = range.replace(ALIAS, "");
  return validRange(plain) !== null || /^[a-z][a-z0-9-]*$/.test(plain);
}

/**
 * The registry packages of a `package.json`. Of `devDependencies`, only those that the scripts use are taken.
 * `npmrc` is the file beside it: a scope that it sends to another registry may be a stranger's in the user's own.
 */
export function fromPackageJson(
  text: string,
  path: string,
  npmrc: string,
  isImported: (name: string) => boolean,
): NpmDeclaration {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    return { dependencies: {}, problems: [{ path, message: "It is not JSON." }] };
  }
  const listed = (key: string) => Object.entries(isRecord(json) && isRecord(json[key]) ? json[key] : {});
  const development = listed("devDependencies");
  const starters = development.some(([name]) => name === "ts-node") ? [...STARTERS, "typescript"] : STARTERS;
  const used = development.filter(([name]) => starters.includes(name) || isImported(name));
  const otherScopes = Array.from(npmrc.matchAll(/^[ \t]*(@[\w.-]+):registry\b/gm), ([, scope]) => `${scope}/`);
  const found: NpmDeclaration = { dependencies: {}, problems: [] };
  for (const [name, range] of [...used, ...listed("dependencies"), ...listed("optionalDependencies")]) {
    if (IS_NAME.test(name) && isRegistryRange(range) && !otherScopes.some((scope) => name.startsWith(scope)))
      found.dependencies[name] = range || "*";
    else
      found.problems.push({
        path,
        message: `\`${name.slice(0, 200)}\` is not a registry package and a version range.`,
        hint: "URLs, paths and git sources are not installed.",
      });
  }
  return found;
}

/** Deno's `import x from "npm:name@range"` names both the registry and the package, so it is a declaration. */
export function fromNpmImports(source: string): [name: string, range: string][] {
  return Array.from(source.matchAll(NPM_IMPORT), ([, name = "", range = "*"]): [string, string] => [
    name,
    range,
  ]).filter(([, range]) => isRegistryRange(range));
}
