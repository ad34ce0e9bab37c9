import { basename, join } from "node:path";
import type { Body } from "../../contract/contract.js";
import { problemError } from "../../contract/problem.js";
import { MB } from "../../contract/units.js";
import { decodeText, reasonOf } from "../../disk/files.js";
import { fromRequirementsFile, fromScript } from "../../packages/python-requirements.js";
import { readVerified } from "../../packages/verified-file.js";
import type { Subject } from "../runner.js";

export function isPython(program: string): boolean {
  return /^(?:python|pypy)[\d.]*$/.test(basename(program));
}

/** The requirements that a skill's files ask for: its `requirements.txt`, and the metadata of the scripts that its command names. */
export async function impliedRequirements({ skill, action, snapshot }: Omit<Subject, "borrowed">): Promise<string[]> {
  const { command, pipeline = [command] } = action.body as Body & { kind: "process" };
  const words = pipeline.flat(2);
  const names = words
    .map((word) => word.replace(/^(?:\{\{\s*skill\.dir\s*\}\}|\.)\//, ""))
    .filter((name) => snapshot.files.has(name));
  const bytesOf = (name: string) => readVerified(join(skill.path, name), snapshot.files.get(name), 256 * MB);
  const found: string[] = [];
  for (const name of names.filter((each) => /(?:\.py|^[^.]*)$/.test(basename(each)))) {
    found.push(...(await fromScript(new TextDecoder().decode(bytesOf(name).subarray(0, MB)), join(skill.path, name))));
  }
  if (!snapshot.files.has("requirements.txt")) return found;
  const path = join(skill.path, "requirements.txt");
  const bytes = bytesOf("requirements.txt");
  let text: string;
  try {
    text = decodeText(bytes);
  } catch (error) {
    throw problemError("invalid_manifest", [{ path, message: `Cannot read this file: ${reasonOf(error)}.` }]);
  }
  return [...found, ...fromRequirementsFile(text, path)];
}
