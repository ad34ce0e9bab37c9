import { join } from "node:path";
import {
  SKILL_LIMITS,
  SkillCatalogError,
  type Skill as SkillEntry,
  skillEntry,
} from "@modelcontextprotocol/server/ext/skills";
import { CacheKind } from "../../contract/caches.js";
import { MAX_MANIFEST_BYTES } from "../../contract/limits.js";
import { MB } from "../../contract/units.js";
import { decodeText, sha256 } from "../../disk/files.js";
import { Fingerprints } from "../../disk/fingerprints.js";
import { statOf } from "../../disk/paths.js";
import type { OfferedTool } from "../../inspect/tool-offer.js";
import { findFrontMatter } from "../../manifest/fences.js";
import { readVerified } from "../../packages/verified-file.js";
import { looksSecret } from "../../policy/sensitive-paths.js";
import type { Setup } from "../../resolution/resolver.js";
import { checkTrusted } from "../../resolution/verify.js";
import type { Host } from "../../runtime/index.js";

const MAX_FILE_BYTES = 16 * MB;

/** An `instructions` skill's verified files, as they are served. */
export interface SkillFolder {
  paths: string[];
  read(path: string): Buffer;
  /** Absent for a skill past the extension's limits, whose files are still plain resources. */
  entry(): Promise<SkillEntry | undefined>;
}

/**
 * MCP's skills extension accepts only names in the Agent Skills format. Any other name is shortened, and gets a hash.
 */
export function slugOf({ skill }: OfferedTool): string {
  if (/^(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*$/.test(skill)) return skill;
  const words = skill
    .toLowerCase()
    .slice(0, 48)
    .match(/[a-z0-9]+/g) ?? ["skill"];
  return [...words, sha256(skill).slice(0, 12)].join("-");
}

/**
 * Clients refuse a skill whose front matter breaks the format, as that of many skills does. Such front matter is
 * replaced.
 */
async function conforming(tool: OfferedTool, written: Buffer): Promise<Buffer> {
  try {
    await skillEntry(slugOf(tool), { "SKILL.md": written });
    return written;
  } catch (error) {
    if (!(error instanceof SkillCatalogError)) throw error;
  }
  const text = decodeText(written).replace(/\r\n?/g, "\n");
  const parts = findFrontMatter(text);
  const [name, description] = [slugOf(tool), tool.description.slice(0, 1024).toWellFormed()].map((each) =>
    JSON.stringify(each),
  );
  return Buffer.from(
    `---\nname: ${name}\ndescription: ${description}\n---\n${typeof parts === "object" ? parts.body : text}`,
  );
}

async function open(setup: Setup, tool: OfferedTool, fingerprints: Fingerprints): Promise<SkillFolder> {
  const verified = await setup.resolver.verify({ skill: tool.source, fingerprints });
  checkTrusted(setup, verified);
  const { skill, snapshot } = verified;
  const own = skill.contract.instructionsFile ?? "SKILL.md";
  const bytesOf = (path: string, most: number) => readVerified(join(skill.path, path), snapshot.files.get(path), most);
  const instructions = await conforming(tool, bytesOf(own, MAX_MANIFEST_BYTES));
  const others = [...snapshot.files.keys()].filter(
    (path) => path !== own && !looksSecret(path) && !path.includes("\\"),
  );
  const sizes = others.map((path) => statOf(join(skill.path, path))?.size ?? 0);
  const isSmall =
    others.length < SKILL_LIMITS.files && sizes.reduce((sum, size) => sum + size, 0) <= SKILL_LIMITS.bytes;
  const paths = ["SKILL.md", ...others.sort()];
  const read = (path: string) => (path === "SKILL.md" ? instructions : bytesOf(path, MAX_FILE_BYTES));
  let entry: Promise<SkillEntry> | undefined;
  return {
    paths,
    read,
    async entry() {
      if (isSmall) entry ??= skillEntry(slugOf(tool), Object.fromEntries(paths.map((path) => [path, read(path)])));
      return entry;
    },
  };
}

const FOLDERS = new CacheKind<OfferedTool, { fingerprints: Fingerprints; folder: Promise<SkillFolder> }>();

export async function folderOf(host: Host, tool: OfferedTool): Promise<SkillFolder> {
  const setup = await host.setup();
  const folders = setup.caches.of(FOLDERS);
  const known = folders.get(tool);
  if (known?.fingerprints.unchanged()) return known.folder;
  const fingerprints = new Fingerprints();
  const folder = open(setup, tool, fingerprints);
  folders.set(tool, { fingerprints, folder });
  return folder;
}
