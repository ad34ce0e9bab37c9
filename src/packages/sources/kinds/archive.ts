import { SkillcellError } from "../../../contract/errors.js";
import { readBounded, reasonOf } from "../../../disk/files.js";
import { absolutePath, statOf } from "../../../disk/paths.js";
import { isOnGitHost, isWebUrl, withoutCredentials } from "../address.js";
import type { FetchContext, ParseContext, SourceKind, SourceRequest, Tree } from "../source.js";
import { ARCHIVE, isPackedSkill, PACKED_SKILL, typedPath } from "../typed-path.js";

function read(typed: string, context: ParseContext): SourceRequest | undefined {
  const { path, location } = typedPath(typed, context) ?? {};
  if (path && location)
    return ARCHIVE.test(path) || isPackedSkill(path)
      ? { text: location, source: { type: "archive", location } }
      : undefined;
  const [access = ""] = typed.split("#");
  const file = access.replace(/\?.*/, "");
  const isRepository = isOnGitHost(file) && file.split("/").length === 5;
  const isPacked = PACKED_SKILL.test(file) && file.split("/").length > 3 && !isRepository;
  if (!isWebUrl(access) || !(ARCHIVE.test(file) || isPacked)) return undefined;
  return { text: withoutCredentials(typed), access, source: { type: "archive", location: withoutCredentials(access) } };
}

async function open({ source, access }: SourceRequest, { base, signal }: FetchContext): Promise<Tree> {
  const { MAX_ARCHIVE_BYTES, unpack } = await import("../archive.js");
  const { location } = source;
  if (isWebUrl(location)) {
    const archive = await (await import("../download.js")).download(access ?? location, MAX_ARCHIVE_BYTES, signal);
    return { ...(await unpack(archive, location)), source, publisher: source };
  }
  const path = absolutePath(base, location);
  let archive: Buffer;
  try {
    archive = readBounded(path, MAX_ARCHIVE_BYTES);
  } catch (error) {
    throw new SkillcellError(
      statOf(path) ? "unavailable" : "not_found",
      `Cannot read \`${path}\`: ${reasonOf(error)}.`,
    );
  }
  return { ...(await unpack(archive, location)), source };
}

export const archiveKind: SourceKind = { read, open, isLocal: (location) => !isWebUrl(location) };
