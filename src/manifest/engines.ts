import validRange from "semver/ranges/valid.js";
import type { Action } from "../contract/contract.js";
import type { Path } from "../contract/document.js";
import type { Section } from "./section.js";

/** `name@range`, where the name may be scoped and the range may be left out. */
export function splitRange(text: string): [name: string, range: string] {
  const at = text.indexOf("@", 1);
  return at < 0 ? [text.trim(), "*"] : [text.slice(0, at).trim(), text.slice(at + 1).trim()];
}

export function readEngines(section: Section): Action["engines"] {
  const { engines = {}, execution, runtime, runtimeCompatibility = [] } = section.keys;
  const result: Action["engines"] = {};

  function need(engine: keyof Action["engines"], range: string, path: Path): void {
    if (validRange(range) !== null) result[engine] = range;
    else section.error(path, `\`${range}\` is not a version range.`, "Write it like `>=20` or `^1.2.0`.");
  }

  function foreign(name: string, path: Path): void {
    section.warn(
      path,
      `\`${name}\` is another runtime, so its version is not checked.`,
      "Use `engines` for `skillcell` and `node`.",
    );
  }

  for (const [written, path] of [
    [execution?.runtime, ["execution", "runtime"]],
    [runtime, ["runtime"]],
  ] as const) {
    if (written === undefined) continue;
    const [name, range] = splitRange(written);
    if (/^node(?:js)?$/i.test(name)) need("node", /^v?[\d.]+$/.test(range) ? `>=${range}` : range, path);
    else foreign(name, path);
  }
  for (const [at, [name, range]] of runtimeCompatibility.map(splitRange).entries()) {
    if (name.toLowerCase() === "skillcell") need("skillcell", range, ["runtimeCompatibility", at]);
    else foreign(name, ["runtimeCompatibility", at]);
  }
  for (const engine of ["skillcell", "node"] as const) {
    const range = engines[engine];
    if (range !== undefined) need(engine, range, ["engines", engine]);
  }
  return result;
}
