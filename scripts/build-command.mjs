import { mkdirSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { transform } from "esbuild";

export const AS_COMMON_JS = { format: "cjs", platform: "node", supported: { "dynamic-import": false } };
export const PRELUDE = '"use strict"; const moduleUrl = require("node:url").pathToFileURL(__filename).href;';

/** Whether any code but its declaration may assign to `name`. A local variable of the same name counts too. */
function mayChange(code, name) {
  const word = `(?<![\\w$.])${name.replaceAll("$", "\\$")}(?![\\w$])`;
  const inPattern = new RegExp(`^\\s*(?:for \\()?[(;]*[[{].*${word}.*[\\]}] (?:=|of) `, "m");
  return (
    inPattern.test(code) ||
    new RegExp(`(?<!^var )${word}(?: (?:\\W{0,3}=(?![=>])|of|in) |\\+\\+|--)|(?:\\+\\+|--)${word}`, "m").test(code)
  );
}

/** Rewrites exports as plain properties. esbuild would make each a getter, which slows the start and every use. */
function withPlainExports(code) {
  const at = code.lastIndexOf("\nexport {");
  if (at < 0 || /__esm\(|^(?:var |function |class | {2})module\b(?!\.)/m.test(code)) return code;
  const members = Array.from(code.slice(at).matchAll(/^ {2}([\w$]+)(?: as (.+?))?,?$/gm), ([, local, name = local]) =>
    mayChange(code, local) ? `get ${name}() { return ${local}; }` : `${name}: ${local}`,
  );
  return `${code.slice(0, at)}\nmodule.exports = { __esModule: true, ${members.join(", ")} };`;
}

function withImports(files, name, found = new Set()) {
  if (found.has(name) || !files.has(name)) return found;
  found.add(name);
  for (const [, other] of files.get(name).matchAll(/^(?:import|\} from).*"\.\/(.*)";$/gm))
    withImports(files, other, found);
  return found;
}

/**
 * Writes the command's chunks as CommonJS for `cli/code-cache.ts`, because Node's loader takes a millisecond for each
 * ES module and caches no compiled code. The hundred chunks that `run` and `exec` need go into one file, which serves
 * most other commands too.
 */
export async function writeCommandParts(parts, target) {
  const files = new Map(parts.map(({ path, text }) => [basename(path), text]));
  const core = withImports(files, "command.js");
  for (const [name, text] of files)
    if (/^export \{[^}]*\b(?:runCommand|execCommand|execRunner|bubblewrap|declaredPackages)\b/m.test(text))
      withImports(files, name, core);
  const packed = [];
  mkdirSync("dist", { recursive: true });
  for (const [name, text] of files) {
    const options = { ...AS_COMMON_JS, target, minifyWhitespace: true, lineLimit: 200, logLevel: "error" };
    const { code } = await transform(withPlainExports(text), options);
    if (core.has(name)) packed.push(`"./${name}"(exports, require, module) {\n${code}}`);
    else writeFileSync(`dist/${name}`, `${text.includes("moduleUrl") ? PRELUDE : '"use strict";'}\n${code}`);
  }
  writeFileSync("dist/command-core.js", `${PRELUDE}\nmodule.exports = {\n${packed.join(",\n")}};\n`);
}
