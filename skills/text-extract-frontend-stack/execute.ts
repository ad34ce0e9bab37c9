import { BUILDERS, FRAMEWORKS, STATE, type Tools } from "./packages.js";

const SECTIONS = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function notAPackage(reason: string): Error {
  return Object.assign(new Error(`\`content\` is not a \`package.json\`: ${reason}.`), {
    type: "invalid_package",
    hint: "Give the file's text, not its path: `--from content=package.json`.",
  });
}

function parse(content: string): unknown {
  try {
    return JSON.parse(content.replace(/^\ufeff/, ""));
  } catch (error) {
    throw notAPackage(error instanceof Error ? error.message : String(error));
  }
}

/** `"react": "npm:@preact/compat"` installs the package that it names. */
function installedName([name, range]: [string, unknown]): string {
  const real = /^npm:(@?[^@]+)/.exec(String(range))?.[1] ?? name;
  return real === "@preact/compat" ? "preact" : real;
}

export function execute({ content }: { content: string }): Record<"frameworks" | "builders" | "state", string[]> {
  const manifest = parse(content);
  if (!isRecord(manifest)) throw notAPackage("it is not an object");
  const sections = SECTIONS.map((name) => manifest[name]).filter(isRecord);
  const packages = new Set(sections.flatMap((section) => Object.entries(section).map(installedName)));
  // A native app needs `react` too. Only `react-dom` shows that it also runs on the web.
  if (packages.has("react-native")) packages.delete("react");
  const used = (tools: Tools) => Object.keys(tools).filter((tool) => tools[tool]?.some((name) => packages.has(name)));
  return { frameworks: used(FRAMEWORKS), builders: used(BUILDERS), state: used(STATE) };
}
