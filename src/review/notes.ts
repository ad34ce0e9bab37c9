import type { Guess, ScriptFile } from "../analysis/model.js";
import { analyseScript } from "../analysis/script.js";
import { isForeign, MAX_SCRIPT_BYTES, scriptFileOf } from "../analysis/sources.js";
import { formatSize } from "../contract/units.js";
import { isCode } from "../manifest/script-skill.js";
import type { FileMap } from "../packages/store/files.js";
import { isBinary, textOf } from "./content.js";
import { type Detection, quote } from "./finding.js";
import { detection } from "./review.js";
import type { RuleName } from "./rules.js";

/* What a skill's scripts use, from the analysis that `adopt` makes its guesses with. Each name is noted once. */

const LANGUAGE_NAMES = {
  python: "Python",
  shell: "shell",
  node: "JavaScript or TypeScript",
  perl: "Perl",
  ruby: "Ruby",
};
/** XML names its vocabularies by URLs that nothing connects to. */
const NAMESPACE = /^http:\/\/(?:schemas\.|www\.w3\.org|purl\.org|json-schema\.org)/;

type Use = [rule: RuleName, at: string, message: string];

/** The origins that a script spells out, for a request whose address the analysis could not follow. */
function originsIn({ path, text }: ScriptFile): Use[] {
  return text.split("\n").flatMap((line, index) => {
    const origins = /^\s*(?:#|\/[/*]|\*)/.test(line)
      ? []
      : (line.match(/https?:\/\/[a-z0-9][a-z0-9.-]*(?::\d+)?/gi) ?? []);
    return origins
      .filter((origin) => !NAMESPACE.test(origin))
      .map((origin): Use => ["host", `${path}:${index + 1}`, `It may connect to ${quote(origin.toLowerCase())}.`]);
  });
}

function usesOf({ value, at = "" }: Guess): Use[] {
  const [kind, target] = value.split(/:(.*)/);
  if (kind === "env" && target) return [["variable", at, `It reads the variable ${quote(target)}.`]];
  if (kind !== "network") return [];
  return [
    [
      "host",
      at,
      target ? `It may connect to ${quote(target)}.` : "It connects to an address that is worked out as it runs.",
    ],
  ];
}

function usesIn(source: ScriptFile, sources: ScriptFile[]): Use[] | undefined {
  const analysis = analyseScript(source, sources, false, "");
  if (!analysis) return undefined;
  const guesses = analysis.usages.flatMap(({ permissions }) => permissions);
  const loaded = sources.filter((each) => each === source || analysis.loads.includes(each.path));
  const programs = analysis.usages.flatMap((usage) => usage.programs);
  return [
    ...guesses.flatMap(usesOf),
    ...(guesses.some(({ value }) => value === "network") ? loaded.flatMap(originsIn) : []),
    ...programs.map(
      ({ name, at }): Use => [
        "program",
        at,
        name ? `It starts ${quote(name)}.` : "It starts a program that the review cannot name.",
      ],
    ),
  ];
}

/** Returns the script, or the reason why it is not analysed, or `undefined` for a file that is no code. */
function readScript(path: string, bytes: Buffer): ScriptFile | string | undefined {
  const isReadable = bytes.length <= MAX_SCRIPT_BYTES && !isBinary(bytes);
  const source = isReadable ? scriptFileOf(path, () => textOf(bytes)) : undefined;
  if (typeof source === "object") return source;
  if (!isCode(path, () => bytes)) return undefined;
  if (isBinary(bytes)) return "it is binary";
  return isReadable ? "its language is not analysed" : `it is larger than ${formatSize(MAX_SCRIPT_BYTES)}`;
}

export function notesOn(files: FileMap): Detection[] {
  const own = [...files].filter(([path]) => !path.split("/").some(isForeign)).sort(([a], [b]) => (a < b ? -1 : 1));
  const scripts = own.map(([path, { bytes }]) => [path, readScript(path, bytes)] as const);
  const sources = scripts.flatMap(([, script]) => (typeof script === "object" ? script : []));
  const notes: Detection[] = [];
  const noted = new Set<string>();
  for (const [path, script] of scripts) {
    if (script === undefined) continue;
    const uses = typeof script === "object" ? usesIn(script, sources) : undefined;
    const message =
      typeof script === "object" && uses
        ? `This is a ${LANGUAGE_NAMES[script.language]} script.`
        : `This is code whose uses are not listed, because ${typeof script === "string" ? script : "it nests too deeply"}.`;
    notes.push(detection("script", path, 1, message));
    for (const [rule, at, use] of uses ?? []) {
      const [, file = path, line = 1] = /^(.*):(\d+)$/s.exec(at) ?? [];
      if (!noted.has(use)) notes.push(detection(rule, file, Number(line), use));
      noted.add(use);
    }
  }
  return notes;
}
