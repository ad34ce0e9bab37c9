import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../../disk/files.js";
import { scratchFolder } from "../store/scratch.js";
import { type Installing, PIP_FLAGS, runPip } from "./python-pip.js";

/** When each version of a package was published, in milliseconds since 1970. It lacks those that the registry does not date. */
export type ReleaseTimes = Map<string, number>;

const parsed = (times: Record<string, string> = {}): ReleaseTimes =>
  new Map(Object.entries(times).map(([version, time]) => [version, Date.parse(time)]));

export async function npmReleaseTimes(name: string, signal: AbortSignal): Promise<ReleaseTimes> {
  const { Registry } = await import("../sources/registry.js");
  return parsed((await new Registry(undefined, name, signal).packument(name)).time);
}

/**
 * Python code that reads `upload-time` (https://peps.python.org/pep-0700/) through pip's own session, so that the user's
 * indexes and credentials apply. A wheel can be added to an old version, so a version is as young as its newest wheel.
 */
const LIST_TIMES = `
import json
from pip._internal.commands import create_command
command = create_command("install")
options, _ = command.parse_args(sys.argv[1:])
session, name, times = command._build_session(options), json.load(open("wanted.json")), {}
for index in [] if options.no_index else [options.index_url, *options.extra_index_urls]:
    answer = session.get("%s/%s/" % (index.rstrip("/"), name), headers={"Accept": "application/vnd.pypi.simple.v1+json"})
    for file in answer.json()["files"] if answer.ok and "json" in answer.headers.get("Content-Type", "") else []:
        if file["filename"].endswith(".whl") and file.get("upload-time"):
            version = file["filename"].split("-")[1]
            times[version] = max(times.get(version, ""), file["upload-time"])
json.dump(times, open("times.json", "w"))
`;

export async function pythonReleaseTimes(name: string, installing: Installing): Promise<ReleaseTimes> {
  const folder = scratchFolder(installing.home);
  try {
    writeAtomically(join(folder, "wanted.json"), JSON.stringify(name));
    await runPip(installing, PIP_FLAGS, folder, LIST_TIMES);
    return parsed(JSON.parse(readFileSync(join(folder, "times.json"), "utf8")));
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
