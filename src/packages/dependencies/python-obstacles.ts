import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { statOf } from "../../disk/paths.js";
import type { Interpreter } from "./python-environment.js";
import { RUN_PIP } from "./python-pip.js";

/*
 * Where a dependency has no wheel, pip tries ever older versions of the package that needs it. It then either succeeds in
 * silence with one that `uvx` would never start, or reports a conflict. So pip is watched while it resolves, and each
 * requirement that it found nothing for is looked up again among all files. Only the index's listings are read for that.
 */

/** The best file for a requirement that pip could not meet, or for the package that was asked for. */
interface Lookup {
  name: string;
  /** The best version for this Python, counting source packages too. */
  version: string | null;
  /** Whether that version has no wheel for this machine. */
  isSource: boolean;
  /** Whether pip took that version. */
  isTaken: boolean;
  /** If no version is for this Python, the range that the newest asks for. */
  python: string | null;
}

/**
 * Python code that runs pip, and then writes `lookups.json`. Its first argument is the package that was asked for. It uses
 * pip's internals, so with a pip that has changed them it only runs pip.
 */
export const WATCH_PIP = `
import contextlib, json, os, re
own, asked = sys.argv.pop(1), {}
arguments = sys.argv[2:]
with contextlib.suppress(Exception):
    from pip._internal.index.package_finder import PackageFinder
    find = PackageFinder.find_best_candidate
    def note(wheel, project_name, specifier=None, *_, **__):
        if project_name == own:
            asked.setdefault(own, (own, specifier, wheel))
        elif wheel is None:
            asked[project_name, str(specifier)] = (project_name, specifier, None)
    def watched(self, *given, **named):
        found = find(self, *given, **named)
        with contextlib.suppress(Exception):
            note(found.best_candidate, *given, **named)
        return found
    PackageFinder.find_best_candidate = watched
def look_up():
    from pip._internal.commands import create_command
    from pip._vendor.packaging.version import parse
    report = json.load(open("report.json", encoding="utf-8"))["install"] if os.path.exists("report.json") else []
    taken = {re.sub(r"[-_.]+", "-", each["metadata"]["name"]).lower(): parse(each["metadata"]["version"]) for each in report}
    command = create_command("install")
    options, _ = command.parse_args(arguments)
    options.format_control, options.prefer_binary, options.retries = type(options.format_control)(), False, 0
    session = command._build_session(options)
    here, anywhere = (command._build_package_finder(options, session, ignore_requires_python=each) for each in (False, True))
    for name, specifier, wheel in asked.values():
        best = find(here, name, specifier).best_candidate
        other = None if best else find(anywhere, name, specifier).best_candidate
        yield {
            "name": name,
            "version": str(best.version) if best and not best.link.is_yanked else None,
            "python": other and other.link.requires_python,
            "isSource": bool(best) and (not wheel or best.version > wheel.version),
            "isTaken": bool(best) and best.version == taken.get(name),
        }
try:
    ${RUN_PIP}
finally:
    with contextlib.suppress(Exception):
        text = json.dumps(list(look_up()))
        with open("lookups.json", "w") as file:
            file.write(text)
`;

/**
 * Why pip failed in `folder`, or took an old version of the package `own`. `chosen` is the version that it took. There is
 * no obstacle where the requirements themselves rule out the newer versions, since `uvx` then takes the old one too.
 */
export function obstacleIn(
  folder: string,
  own: string,
  chosen: string | undefined,
  python: Interpreter,
): SkillcellError | undefined {
  const file = join(folder, "lookups.json");
  const lookups: Lookup[] = statOf(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
  const asked = lookups.find(({ name }) => name === own);
  if (chosen !== undefined && (!asked?.version || asked.isTaken)) return undefined;
  const source = lookups.find(({ version, isSource }) => version && isSource);
  const subject = `\`${own}\`${asked?.version ? ` ${asked.version}` : ""}`;
  if (source) {
    const which = source === asked ? subject : `${subject} needs \`${source.name}\` ${source.version}, which`;
    const older = chosen
      ? ` The newest version that needs only wheels is ${chosen}: to use it, name \`${own}==${chosen}\`.`
      : "";
    return new SkillcellError(
      "requirement_missing",
      `${which} has no wheel for Python ${python.version} on this machine, and Skillcell builds nothing from source.${older}`,
      { hint: "Install the server yourself, and name its program in place of the launcher." },
    );
  }
  const range = chosen ? undefined : lookups.find((each) => each.python)?.python?.replaceAll(" ", "");
  if (range === undefined) return undefined;
  return new SkillcellError("requirement_missing", `${subject} needs Python \`${range}\`, and not ${python.version}.`, {
    hint: "Choose a version in that range with the launcher's `--python`.",
    details: { python: range },
  });
}
