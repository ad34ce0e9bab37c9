import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Contract } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { listOf } from "../contract/nearest.js";
import { reasonOf } from "../disk/files.js";
import { builtFile } from "../disk/installation.js";
import { isSpecName } from "../manifest/agent-skills.js";
import { readContract } from "../manifest/read-contract.js";
import { isSkillFileName } from "../manifest/skill-files.js";
import { TYPES_FILE, typesOf } from "./types.js";

export function checkName(name: string): void {
  if (isSpecName(name) && [...name].length <= 64) return;
  const better =
    name
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, "-")
      .slice(0, 64)
      .replace(/^-|-$/g, "") || "my-skill";
  throw new SkillcellError("usage", `\`${name}\` is not a name that every agent accepts.`, {
    hint: `Use up to 64 lower-case letters, digits and single hyphens, such as \`${better}\`.`,
  });
}

function templateFiles(template: string, name: string): Map<string, string> {
  const kinds = readdirSync(builtFile("templates"));
  if (!kinds.includes(template))
    throw new SkillcellError("usage", `There is no template for \`${template}\`.`, {
      hint: `The kinds are ${listOf(kinds)}.`,
    });
  const folder = builtFile(join("templates", template));
  const items = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((item) => item.isFile());
  const paths = items.map((item) => join(item.parentPath, item.name));
  return new Map(
    paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, "utf8").replaceAll("skill-name", name)]),
  );
}

/** Writes a working skill into a folder, and overwrites nothing. Returns the names of its files. */
export function scaffold(folder: string, template: string): string[] {
  const name = basename(folder).normalize("NFC");
  checkName(name);
  const files = templateFiles(template, name);
  files.set(".skill.schema.json", readFileSync(builtFile("skill.schema.json"), "utf8"));
  const manifest = { name: "skill.yaml", text: files.get("skill.yaml") ?? "" };
  const contract = readContract({ folder, manifest, ignored: [], companions: [], hashes: {}, errors: [] })
    .contract as Contract;
  if (contract.kind === "js") files.set(TYPES_FILE, typesOf(contract));
  try {
    const present = existsSync(folder) ? readdirSync(folder) : [];
    const taken = [
      ...new Set([
        ...present.filter(isSkillFileName),
        ...[...files.keys()].filter((file) => existsSync(join(folder, file))),
      ]),
    ];
    if (taken.length > 0) throw new Error(`it already has ${listOf(taken)}`);
    for (const [file, text] of files) {
      mkdirSync(dirname(join(folder, file)), { recursive: true });
      writeFileSync(join(folder, file), text, { flag: "wx" });
    }
  } catch (error) {
    throw new SkillcellError("conflict", `Cannot make a skill in \`${folder}\`: ${reasonOf(error)}.`, {
      hint: "Choose another name or folder.",
    });
  }
  return [...files.keys()].sort();
}
