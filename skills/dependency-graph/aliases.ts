import { parseJsonc } from "./libraries.js";

/* Follows `paths` and `baseUrl` of a `tsconfig.json` or `jsconfig.json`, and `imports` of a `package.json`. */

type Fields = Record<string, unknown>;

interface Options {
  baseUrl?: string;
  /** With the folder of the file that has them. */
  paths?: { folder: string; patterns: Fields };
}

const MAX_DEPTH = 8;

const fieldsOf = (value: unknown): Fields => (typeof value === "object" && value !== null ? (value as Fields) : {});
/** The strings in a value, such as the targets under each condition of `imports`. */
const textsIn = (value: unknown): string[] =>
  typeof value === "string" ? [value] : Object.values(fieldsOf(value)).flatMap(textsIn);

/** Joins and normalizes paths. The folder in which relative paths start is the empty text. */
function join(...paths: string[]): string {
  const parts: string[] = [];
  for (const part of paths.join("/").split("/")) {
    if (part === ".." && (parts.at(-1) ?? "..") !== "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return (paths[0]?.startsWith("/") ? "/" : "") + parts.join("/");
}

const isTop = (folder: string): boolean => /^\/?$|(?:^|\/)\.\.$/.test(folder);

/** The targets of the pattern that matches exactly, or else of the one with the longest prefix. */
function targetsOf(patterns: Fields, specifier: string): string[] {
  if (Object.hasOwn(patterns, specifier)) return textsIn(patterns[specifier]);
  for (const pattern of Object.keys(patterns).sort((a, b) => b.indexOf("*") - a.indexOf("*"))) {
    const [start = "", end] = pattern.split("*");
    if (end === undefined || !specifier.startsWith(start) || !specifier.slice(start.length).endsWith(end)) continue;
    const matched = specifier.slice(start.length, specifier.length - end.length);
    return textsIn(patterns[pattern]).map((target) => target.replace("*", () => matched));
  }
  return [];
}

export class Aliases {
  readonly #root: string;
  readonly #read: (path: string) => Promise<string | undefined>;
  readonly #files = new Map<string, Fields | undefined>();

  constructor(root: string, read: (path: string) => Promise<string | undefined>) {
    this.#root = join(root);
    this.#read = read;
  }

  /** The paths that a file's import may stand for, best first. The file and the paths are relative to the root. */
  async pathsFor(file: string, specifier: string): Promise<string[]> {
    const folder = join(this.#root, file, "..");
    const config = await this.#nearest(folder, ["tsconfig.json", "jsconfig.json"]);
    const found = (config ? await this.#projectsOf(config) : []).flatMap(({ baseUrl, paths }) => [
      ...(paths ? targetsOf(paths.patterns, specifier).map((each) => join(baseUrl ?? paths.folder, each)) : []),
      ...(baseUrl === undefined ? [] : [join(baseUrl, specifier)]),
    ]);
    const manifest = specifier.startsWith("#") && (await this.#nearest(folder, ["package.json"]));
    if (manifest) {
      const imports = fieldsOf((await this.#json(manifest))?.imports);
      found.push(...targetsOf(imports, specifier).map((each) => join(manifest, "..", each)));
    }
    const prefix = this.#root === "" ? "" : `${this.#root}/`;
    return found.filter((path) => `${path}/`.startsWith(prefix)).map((path) => `./${path.slice(prefix.length)}`);
  }

  async #json(path: string): Promise<Fields | undefined> {
    if (!this.#files.has(path)) {
      const text = await this.#read(path);
      this.#files.set(path, text === undefined ? undefined : fieldsOf(parseJsonc(text)));
    }
    return this.#files.get(path);
  }

  async #nearest(folder: string, names: string[]): Promise<string | undefined> {
    for (const name of names) if (await this.#json(join(folder, name))) return join(folder, name);
    return isTop(folder) ? undefined : this.#nearest(join(folder, ".."), names);
  }

  /** A file may only refer to others, which hold the options, as in Vite's templates. */
  async #projectsOf(config: string): Promise<Options[]> {
    const referred = textsIn((await this.#json(config))?.references).map((path) =>
      join(config, "..", path, path.endsWith(".json") ? "" : "tsconfig.json"),
    );
    const projects: Options[] = [];
    for (const path of [config, ...referred]) projects.push(await this.#optionsOf(path));
    return projects;
  }

  async #optionsOf(config: string, depth = 0): Promise<Options> {
    const json = depth < MAX_DEPTH ? await this.#json(config) : undefined;
    const folder = join(config, "..");
    const options: Options = {};
    for (const base of textsIn(json?.extends).filter((path) => path.startsWith(".")))
      Object.assign(options, await this.#optionsOf(join(folder, base.replace(/(?<!\.json)$/, ".json")), depth + 1));
    const { baseUrl, paths } = fieldsOf(json?.compilerOptions);
    if (typeof baseUrl === "string") options.baseUrl = join(folder, baseUrl);
    if (paths) options.paths = { folder, patterns: fieldsOf(paths) };
    return options;
  }
}
