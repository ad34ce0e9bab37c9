import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ScriptFile } from "../../analysis/model.js";
import { analyseScript } from "../../analysis/script.js";
import { findSources, type Skipped } from "../../analysis/sources.js";
import { readSidecarText } from "../../catalog/sidecar.js";
import { SkillcellError } from "../../contract/errors.js";
import { problemError } from "../../contract/problem.js";
import { reasonOf } from "../../disk/files.js";
import { Fingerprints } from "../../disk/fingerprints.js";
import { realPath } from "../../disk/paths.js";
import { readContract } from "../../manifest/read-contract.js";
import { SkillFileReader } from "../../manifest/skill-file-reader.js";
import type { SkillFiles } from "../../manifest/skill-files.js";
import { type ProposedAction, proposeActions, type Script } from "./actions.js";
import { manifestText } from "./manifest-text.js";

/*
 * `adopt` writes a manifest by reading a skill's scripts, and never runs them:
 * 1. `analysis/` finds the scripts, and works out what each takes and uses.
 * 2. `actions.ts` proposes an action for each script or subcommand, with its input (`fields.ts`) and command line
 *    (`arguments.ts`).
 * 3. `manifest-text.ts` writes the YAML, with the evidence for each guess.
 */

interface Adoption {
  name: string;
  /** The manifest that was written. */
  path: string;
  actions: ProposedAction[];
  skipped: Skipped[];
}

const MANIFEST = "skill.yaml";
const TEST = /(?:^|\/)(?:(?:tests?|__tests__|spec)\/|conftest\.py$)|[._](?:test|spec)\.\w+$/;
const TEST_LIBRARY =
  /^\s*(?:import|from) (?:unittest|pytest)\b|^def test_|["']node:test["']|\bminitest\b|\bTest::More\b/m;

function skillAt(folder: string, home: string): SkillFiles {
  let names: string[];
  try {
    names = readdirSync(folder);
  } catch (error) {
    throw new SkillcellError("not_found", `Cannot adopt \`${folder}\`: ${reasonOf(error)}.`, {
      hint: "Give the folder that holds the `SKILL.md`.",
    });
  }
  const files = new SkillFileReader(
    { home, isFreelyReadable: () => false },
    "workspace",
    new Fingerprints(),
  ).readFolder(folder, names);
  const manifest = files?.manifest?.name ?? names.find((name) => /^skills?\.(?:ya?ml|json)$/i.test(name));
  if (manifest) {
    throw new SkillcellError("conflict", `\`${folder}\` already has a manifest, \`${manifest}\`.`, {
      hint: "Edit it, or move it away to start again.",
    });
  }
  if (files && !files.package) return files;
  throw new SkillcellError("not_found", `\`${folder}\` has no \`SKILL.md\`.`, {
    hint: "Give the folder of one skill, or make a new skill with `skillcell init`.",
  });
}

function readScript(
  source: ScriptFile,
  sources: ScriptFile[],
  hasRequirements: boolean,
  instructions: string,
): Script | Skipped {
  const { path, text } = source;
  if (TEST.test(path) || (/(?:^|\/)test[_-][^/]*$/.test(path) && TEST_LIBRARY.test(text)))
    return { path, reason: "it is a test" };
  if (path.endsWith("__init__.py") || (path.endsWith("setup.py") && /\bsetuptools\b/.test(text))) {
    return { path, reason: "it describes a package" };
  }
  const analysis = analyseScript(source, sources, hasRequirements, instructions);
  return analysis ? { source, analysis } : { path, reason: "its code nests too deeply to be read" };
}

function findScripts(folder: string, instructions: string): { scripts: Script[]; skipped: Skipped[] } {
  const { sources, skipped } = findSources(folder);
  const hasRequirements = existsSync(join(folder, "requirements.txt"));
  const found = sources.map((source) => readScript(source, sources, hasRequirements, instructions));
  const loaded = new Set(found.flatMap((each) => ("analysis" in each ? each.analysis.loads : [])));
  const scripts: Script[] = [];
  for (const each of found) {
    if (!("analysis" in each)) skipped.push(each);
    else if (each.analysis.isProgram || (each.analysis.hasTopLevelCode && !loaded.has(each.source.path)))
      scripts.push(each);
    else skipped.push({ path: each.source.path, reason: "it is a library" });
  }
  return { scripts, skipped: skipped.sort((a, b) => (a.path < b.path ? -1 : 1)) };
}

/**
 * Writes a manifest for a skill that has only a `SKILL.md` and scripts. It runs none of them, and overwrites nothing.
 * An installed skill's manifest goes to its `sidecar` path, outside its folder.
 */
export async function adoptSkill(
  typedFolder: string,
  home: string,
  sidecar?: { name: string; path: string },
): Promise<Adoption> {
  const folder = realPath(typedFolder);
  const files = skillAt(folder, home);
  if (sidecar && existsSync(sidecar.path)) {
    throw new SkillcellError("conflict", `\`${sidecar.name}\` already has a contract, \`${sidecar.path}\`.`, {
      hint: "Edit it, or move it away to start again.",
    });
  }
  const { scripts, skipped } = findScripts(folder, files.instructions?.text ?? "");
  if (scripts.length === 0) {
    throw new SkillcellError("not_found", `\`${folder}\` has no script that can be run.`, {
      hint: "A skill that is only instructions needs no manifest.",
      details: { skipped },
    });
  }
  const actions = proposeActions(scripts);
  const text = manifestText(actions, sidecar ? undefined : "0.1.0");
  const { name, errors } = sidecar
    ? { name: sidecar.name, ...(await readSidecarText(sidecar.path, text)) }
    : readContract({ ...files, manifest: { name: MANIFEST, text } });
  if (errors.length > 0) throw problemError("invalid_manifest", errors);
  const path = sidecar?.path ?? join(folder, MANIFEST);
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: "wx" });
  } catch (error) {
    throw new SkillcellError("conflict", `Cannot write \`${path}\`: ${reasonOf(error)}.`, {
      hint: sidecar ? "Make that folder writable." : "Copy the skill to a folder that you can write to.",
    });
  }
  return { name, path, actions, skipped };
}
