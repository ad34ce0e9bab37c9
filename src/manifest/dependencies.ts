import validRange from "semver/ranges/valid.js";
import type { Kind } from "../contract/contract.js";
import { splitRange } from "./engines.js";
import type { Section } from "./section.js";

interface Registry {
  split(item: string): [name: string, range: string];
  accepts(name: string, range: string): boolean;
  example: string;
}

const NPM: Registry = {
  split: splitRange,
  accepts: (name, range) =>
    /^(?:@[a-z0-9][\w.-]*\/)?[a-z0-9][\w.-]*$/i.test(name) && (range === "latest" || validRange(range) !== null),
  example: "left-pad: ^1.3.0",
};

const PYPI: Registry = {
  split(item) {
    const at = item.search(/[<>=!~@]|$/);
    return [
      item.slice(0, at).trim(),
      item
        .slice(at)
        .replace(/^@(?=\d)/, "")
        .trim() || "*",
    ];
  },
  accepts: (name, range) =>
    /^[a-z0-9][\w.-]*(?:\[[\w., -]+\])?$/i.test(name) &&
    /^(?:\*|\d[\w.*]*|(?:[<>=!~]=?=? ?\d[\w.*+!]*(?:, ?|$))+)$/.test(range),
  example: 'pypdf: ">=4,<5"',
};

/** Names and ranges only: a URL, a path or a git source would let a skill choose where its code comes from. */
export function readDependencies(section: Section, kind: Kind): Record<string, string> | undefined {
  const path = section.keys.dependencies ? ["dependencies"] : ["execution", "dependencies"];
  const written = section.keys.dependencies ?? section.keys.execution?.dependencies;
  if (written === undefined) return undefined;
  const entriesIn = ({ split }: Registry) => (Array.isArray(written) ? written.map(split) : Object.entries(written));
  // A prompt's dependencies are read again once its handler, and so its registry, is known.
  const isPython = kind === "process" || (kind === "prompt" && entriesIn(PYPI).every((pair) => PYPI.accepts(...pair)));
  const registry = isPython ? PYPI : NPM;
  const entries = entriesIn(registry);
  for (const [at, [name, range]] of entries.entries()) {
    if (registry.accepts(name, range)) continue;
    section.error(
      [...path, Array.isArray(written) ? at : name],
      `\`${name}\` with \`${range}\` is not a registry package and a version range.`,
      `Write it like \`${registry.example}\`. URLs, paths and git sources are not installed.`,
    );
  }
  return Object.fromEntries(entries);
}
