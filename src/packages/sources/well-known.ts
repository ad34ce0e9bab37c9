import { SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { MAX_MANIFEST_BYTES } from "../../contract/limits.js";
import { nameProblem } from "../../contract/reference.js";
import { MB } from "../../contract/units.js";
import { sha256 } from "../../disk/files.js";
import { isWebUrl, withoutCredentials } from "./address.js";
import { MAX_ARCHIVE_BYTES, unpack } from "./archive.js";
import { download } from "./download.js";
import { jsonObjectOf } from "./json-object.js";
import type { Artifact, SourceRequest, Tree, TreeItem } from "./source.js";
import { checkedPath, checkSize, isNeverInstalled } from "./tree.js";

/*
 * Reads a site's index of skills, in both versions of the Agent Skills discovery format. In 0.1, an entry lists the files
 * in the folder of its name. In 0.2, it has the URL and the digest of one `SKILL.md` or archive. Each entry becomes a
 * mount (`mounts.ts`), so only the skills that a command needs are downloaded.
 */

const FOLDERS = ["/.well-known/agent-skills", "/.well-known/skills"];
const SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
const HINT = "Check the address, or tell the site's owner.";

/** Many sites answer any unknown path with their home page and status 200. */
const isWebPage = (bytes: Buffer): boolean => /^\s*<(?:!doctype html|html)/i.test(bytes.toString("utf8", 0, 200));

/** Returns the entry's address and what is there, or else what is wrong with the entry. */
function artifactOf({ name, files, type, url, digest }: Record<string, unknown>, index: URL): [URL, Artifact] | string {
  if (url === undefined) {
    if (!Array.isArray(files) || !files.every((file) => typeof file === "string"))
      return "its entry in the index has neither a `url` nor a list of `files`";
    return [new URL(encodeURIComponent(String(name)), index), { type: "files", files }];
  }
  if (type !== "skill-md" && type !== "archive") return `its \`type\` is neither \`skill-md\` nor \`archive\``;
  if (typeof digest !== "string" || !/^sha256:[0-9a-f]{64}$/i.test(digest)) return "it has no SHA-256 `digest`";
  const address = typeof url === "string" && URL.canParse(url, index.href) ? new URL(url, index) : undefined;
  return address && isWebUrl(address.href) ? [address, { type, digest }] : "its `url` is not a web address";
}

/** One item for each entry of an index. An entry that cannot be used has a problem, and hides no other. */
export function indexItems(bytes: Buffer, address: string): Map<string, TreeItem> {
  const label = `\`${withoutCredentials(address)}\``;
  const { $schema = SCHEMA, skills } = jsonObjectOf(bytes, label, "invalid_manifest", HINT);
  if ($schema !== SCHEMA)
    throw new SkillcellError("incompatible", `${label} is in an unknown format, ${JSON.stringify($schema)}.`, {
      hint: "Upgrade Skillcell.",
    });
  if (!Array.isArray(skills))
    throw new SkillcellError("invalid_manifest", `${label} has no list of \`skills\`.`, { hint: HINT });
  const items = new Map<string, TreeItem>();
  for (const [at, entry] of skills.entries()) {
    const name = isRecord(entry) && typeof entry.name === "string" ? entry.name : "";
    const problem = items.has(name) ? "an earlier entry has it" : nameProblem(name);
    if (problem) {
      items.set(`entry ${at + 1}`, {
        size: 0,
        problem: `its name, ${JSON.stringify(name)}, cannot be used: ${problem}`,
      });
      continue;
    }
    const found = artifactOf(entry, new URL(address));
    if (typeof found === "string") items.set(name, { size: 0, problem: found });
    else {
      const [{ href: access }, artifact] = found;
      const source = { type: "well-known", location: withoutCredentials(access) };
      const mount = { text: source.location, access, source, artifact };
      items.set(name, { size: 0, problem: "it was not fetched", mount });
    }
  }
  return items;
}

async function downloadFiles(folder: string, written: string[], signal: AbortSignal): Promise<Map<string, Buffer>> {
  const paths = new Set(written.map(checkedPath).filter((path) => path !== "" && !isNeverInstalled(path)));
  const files = new Map<string, Buffer>();
  let size = 0;
  for (const path of paths) {
    const url = `${folder}/${path.split("/").map(encodeURIComponent).join("/")}`;
    const bytes = await download(url, MAX_ARCHIVE_BYTES, signal);
    if (/\.(?:md|py|sh|[jt]s|json|ya?ml)$/i.test(path) && isWebPage(bytes))
      throw new SkillcellError("not_found", `\`${withoutCredentials(url)}\` is a web page, and not that file.`);
    size += bytes.length;
    checkSize("The skill", paths.size, size);
    files.set(path, bytes);
  }
  return files;
}

function treeOf(files: Map<string, Buffer>): Pick<Tree, "items" | "read"> {
  const items = new Map(Array.from(files, ([path, { length }]) => [path, { size: length }]));
  return { items, read: async (paths) => paths.map((path) => files.get(path) as Buffer) };
}

async function openArtifact(
  url: string,
  artifact: Artifact,
  signal: AbortSignal,
): Promise<Pick<Tree, "items" | "read">> {
  if (artifact.type === "files") return treeOf(await downloadFiles(url, artifact.files, signal));
  const label = withoutCredentials(url);
  const bytes = await download(url, artifact.type === "archive" ? MAX_ARCHIVE_BYTES : MAX_MANIFEST_BYTES, signal);
  if (`sha256:${sha256(bytes)}` !== artifact.digest.toLowerCase())
    throw new SkillcellError("integrity", `\`${label}\` does not have the digest that the index gives.`, {
      hint: HINT,
    });
  return artifact.type === "archive" ? unpack(bytes, label) : treeOf(new Map([["SKILL.md", bytes]]));
}

export async function openSite({ source, access, artifact }: SourceRequest, signal: AbortSignal): Promise<Tree> {
  const site = access ?? source.location;
  if (artifact) {
    const files = await openArtifact(site, artifact, signal);
    if ([...files.items.keys()].some((path) => /^skill\.md$/i.test(path))) return { ...files, source };
    throw new SkillcellError("not_found", `\`${source.location}\` has no \`SKILL.md\`.`, { hint: HINT });
  }
  const folders = FOLDERS.some((folder) => site.endsWith(folder)) ? [site] : FOLDERS.map((folder) => site + folder);
  let refusal: SkillcellError | undefined;
  for (const address of folders.map((folder) => `${folder}/index.json`)) {
    const bytes = await download(address, 16 * MB, signal).catch((error: unknown) => {
      // A storage bucket answers 403 for a file that it lacks, so the other index is still tried.
      if (!(error instanceof SkillcellError) || error.retryable || error.code === "cancelled") throw error;
      if (error.code !== "not_found") refusal ??= error;
    });
    if (bytes && !isWebPage(bytes))
      return { items: indexItems(bytes, address), read: async () => [], source, publisher: source };
  }
  throw (
    refusal ??
    new SkillcellError("not_found", `\`${source.location}\` has no index of skills.`, {
      hint: "A site lists its skills in `/.well-known/agent-skills/index.json` or `/.well-known/skills/index.json`.",
    })
  );
}
