import { NPM_NAME } from "./npm-declarations.js";

/*
 * Finds the packages that a skill's own commands fetch by name: `npx <package>`, `uvx <package>` and `uv run --with <package>`.
 * Such a command names both the registry and the package, so it counts as a declaration. Only text in the position of a
 * command is read, because a comment or a message that mentions `npx` starts nothing.
 */

export interface FetchedPackage {
  registry: "npm" | "pypi";
  /** As the command has it, such as `prettier@3` or `rich>=13`. */
  spec: string;
}

const MAX_COMMAND = 2000;
const LAUNCHER = "((?:npx|bunx|uvx|uv)\\b";
/** An assignment, but none that chooses an index: a name that is meant for that index may be a stranger's in the user's own. */
const ASSIGNMENT = `(?!\\w{0,40}(?:INDEX|FIND_LINKS|REGISTRY|registry))\\w{1,80}=(?:"[^"\\n]{0,200}"|'[^'\\n]{0,200}'|[^\\s"';&|]{0,200})`;
/** What a shell line may have before its program: variables, and a wrapper that runs the rest. */
const PREFIX = `(?:(?:${ASSIGNMENT}|env|time|nohup|timeout \\w{1,8}) ){0,8}`;
const IN_SHELL = new RegExp(
  `(?:^|[;&|]|[$<]\\(|\\b(?:then|do|if|exec) )[ \\t]{0,80}${PREFIX}${LAUNCHER}[^\\n;&|]{0,${MAX_COMMAND}})`,
  "gm",
);
const IN_MARKDOWN = new RegExp(
  `(?:^|[\`;&|]|[$<]\\(|: )[ \\t]{0,80}${PREFIX}${LAUNCHER}[^\\n\`;&|]{0,${MAX_COMMAND}})`,
  "gm",
);
/** The first argument of a call that starts a process, as a string or a list, or Bun's `$` template. */
const IN_CODE = new RegExp(
  `(?:\\b(?:exec|spawn|run|Popen|call|check_|system)\\w{0,20}\\(\\s{0,80}\\[?\\s{0,80}f?["'\`]|\\$\`)${LAUNCHER}[^)]{0,${MAX_COMMAND}})`,
  "g",
);
const NPM_SPEC = new RegExp(`^${NPM_NAME}(?:@[\\w.^~-]+)?$`);
const PYPI_SPEC = /^[a-z0-9][\w.-]*(?:\[[\w,-]+\])?(?:[<>=!~]=?\d[\w.*]*,?)*$/i;
const UV_VALUE_OPTIONS = ["--python", "-p", "--project", "--directory", "--with-requirements"];

function fromNpx(words: string[], isInstructions: boolean): string[] {
  const at = words.findIndex((word) => !/^(?:-y|--yes|-q|--quiet|--bun)$/.test(word));
  const spec = words[at] ?? "";
  // In instructions, a plain `npx jest` usually means the project's own tool. `-y` or a version means a download.
  const asksToFetch = words.slice(0, at).some((word) => word === "-y" || word === "--yes") || spec.includes("@", 1);
  return NPM_SPEC.test(spec) && (asksToFetch || !isInstructions) ? [spec] : [];
}

function fromUv(words: string[], isTool: boolean): string[] {
  const rest = words.flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/, 2) : word));
  const specs: string[] = [];
  let needsTool = isTool;
  while (rest[0]?.startsWith("-")) {
    const option = rest.shift() ?? "";
    if (UV_VALUE_OPTIONS.includes(option)) rest.shift();
    else if (["--with", "-w", "--from"].includes(option))
      specs.push(...(rest.shift() ?? "").split(/,(?![^[]*\])(?=[a-z])/i));
    // The same name in the user's own index may be a stranger's.
    else if (/^(?:-i|-f|--find-links|--(?:default-|extra-)?index(?:-url)?)$/.test(option)) return [];
    if (option === "--from") needsTool = false;
  }
  return [...specs, ...(needsTool ? rest.slice(0, 1) : [])].filter((spec) => PYPI_SPEC.test(spec));
}

/** The packages that the commands in a script, or in a `SKILL.md`, would download. */
export function fetchedPackages(source: string, kind: "shell" | "code" | "instructions"): FetchedPackage[] {
  const joined = source.replaceAll("\\\n", " ");
  const text = kind === "instructions" ? joined : joined.replace(/^[ \t]*(?:#|\/\/|\/?\*).*/gm, "");
  const pattern = { shell: IN_SHELL, code: IN_CODE, instructions: IN_MARKDOWN }[kind];
  return [...text.matchAll(pattern)].flatMap(([, command = ""]): FetchedPackage[] => {
    const [program, ...words] = command
      .replace(/["'`]\s*,\s*\[?|["'`]\]?/g, " ")
      .split(/\s+/)
      .filter(Boolean);
    if (program === "npx" || program === "bunx")
      return fromNpx(words, kind === "instructions").map((spec) => ({ registry: "npm", spec }));
    const isRun = program === "uv" && words[0] === "run";
    if (program !== "uvx" && !isRun) return [];
    return fromUv(words.slice(isRun ? 1 : 0), !isRun).map((spec) => ({ registry: "pypi", spec }));
  });
}
