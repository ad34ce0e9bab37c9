import type { Pins } from "../../contract/installation.js";
import { isRecord } from "../../contract/json.js";
import { wrongPins } from "./npm-pins.js";
import { projectName } from "./python-requirements.js";

/*
 * Python's pins hold each project's version, and the hashes of its wheels for every platform. They are untrusted, so
 * they reach pip only as constraints: a pin can narrow what a skill asks for, but can never add a package.
 */

const VERSION = /^\d[\w.!+]{0,99}$/;
const HASH = /^sha256:[0-9a-f]{64}$/;

export interface PythonPins {
  versions: Map<string, { version: string; hashes: string[] }>;
  /** Declared projects that had no wheel when the set was locked. */
  unavailable: string[];
}

/** One wheel that pip chose. */
export interface Wheel {
  name: string;
  version: string;
  hash: string | undefined;
  /** The wheel's own requirements, with their markers. */
  requires: string[];
}

export function readPins(pins: Pins): PythonPins {
  const read: PythonPins = { versions: new Map(), unavailable: [] };
  for (const [name, pin] of Object.entries(pins)) {
    const { version, hashes, unavailable } = isRecord(pin) ? pin : ({} as Pins[string]);
    const isName = /^[a-z0-9]/.test(name) && projectName(name) === name;
    const areHashes = Array.isArray(hashes) && hashes.every((hash) => typeof hash === "string" && HASH.test(hash));
    if (isName && unavailable === true) read.unavailable.push(name);
    else if (isName && typeof version === "string" && VERSION.test(version) && areHashes)
      read.versions.set(name, { version, hashes });
    else throw wrongPins(`\`${name.slice(0, 100)}\` is not a version of a registry's package`);
  }
  return read;
}

interface Reported {
  metadata: { name: string; version: string; requires_dist?: string[] };
  download_info: { archive_info?: { hash?: string; hashes?: { sha256?: string } } };
}

/** Reads https://pip.pypa.io/en/stable/reference/installation-report/. */
export function readReport(text: string): Wheel[] {
  return (JSON.parse(text).install as Reported[]).map(({ metadata, download_info: { archive_info: archive } }) => {
    const hash = archive?.hashes?.sha256 ? `sha256:${archive.hashes.sha256}` : archive?.hash?.replace("=", ":");
    return {
      name: projectName(metadata.name),
      version: metadata.version,
      hash: hash !== undefined && HASH.test(hash) ? hash : undefined,
      requires: metadata.requires_dist ?? [],
    };
  });
}

/** The projects that the requirements need on every platform and every version of Python. */
function neededEverywhere(requirements: string[], wheels: Wheel[]): Set<string> {
  const pending = new Set(requirements.filter((each) => !each.includes(";")));
  for (const requirement of pending) {
    const extras = (/\[(.*?)\]/.exec(requirement)?.[1] ?? "").split(",").map((extra) => projectName(extra.trim()));
    for (const inner of wheels.find(({ name }) => name === projectName(requirement))?.requires ?? []) {
      const marker = inner.split(";")[1];
      const extra = /^\s*extra\s*==\s*["']([\w.-]+)["']\s*$/.exec(marker ?? "")?.[1];
      if (marker === undefined || (extra && extras.includes(projectName(extra)))) pending.add(inner);
    }
  }
  return new Set(Array.from(pending, projectName));
}

/** Throws unless each wheel matches its pin. Returns the unpinned projects that only this platform needs. */
export function checkWheels(wheels: Wheel[], requirements: string[], { versions }: PythonPins): string[] {
  const needed = neededEverywhere(requirements, wheels);
  for (const { name, version, hash = "" } of wheels) {
    const pin = versions.get(name);
    if (!pin && needed.has(name)) throw wrongPins(`\`${name}\` is needed, and is not among them`);
    if (pin && !pin.hashes.includes(hash)) throw wrongPins(`\`${name}\` ${version} differs from its checksum`);
  }
  return wheels.map(({ name }) => name).filter((name) => !versions.has(name));
}

/**
 * Python code that lists the hash of every wheel of the projects in `wanted.json`, through pip's own index client so that
 * the user's index, certificates and credentials apply. pip has no command for this.
 */
export const LIST_HASHES = `
import hashlib, json
from pip._internal.commands import create_command
from pip._vendor.packaging.version import parse
command = create_command("install")
options, _ = command.parse_args(sys.argv[1:])
finder = command._build_package_finder(options, command._build_session(options))
links, found = [], {}
finder.evaluate_links = lambda link_evaluator, links_=None, **named: links.extend(named.get("links", links_)) or []
canonical = lambda name: "-".join(name.lower().replace(".", " ").replace("_", " ").replace("-", " ").split())
for name, version in json.load(open("wanted.json")):
    del links[:]
    finder.find_all_candidates(name)
    found[name] = []
    for link in links:
        parts = link.filename.split("-")
        if not link.filename.endswith(".whl") or canonical(parts[0]) != name:
            continue
        try:
            if parse(parts[1]) != parse(version):
                continue
        except ValueError:
            continue
        if link.hash_name == "sha256":
            found[name].append("sha256:" + link.hash)
        elif link.is_file:
            found[name].append("sha256:" + hashlib.sha256(open(link.file_path, "rb").read()).hexdigest())
json.dump(found, open("hashes.json", "w"))
`;
