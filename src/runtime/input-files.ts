import { CacheKind } from "../contract/caches.js";
import { messageOf, SkillcellError } from "../contract/errors.js";
import type { InputFile } from "../contract/files.js";
import { isRecord } from "../contract/json.js";
import type { Field } from "../contract/schema-fields.js";
import { sha256 } from "../disk/files.js";
import type { Authority } from "../policy/authority.js";
import { withoutDenied } from "../policy/coverage.js";
import type { Target } from "../resolution/resolver.js";
import { fileLimitsOf } from "../transfer/limits.js";
import { fieldNamed, fillFields, hasDataUrls, pathFieldsOf, storeDataUrls } from "../transfer/path-fields.js";
import { claimUploads, Uploads } from "../transfer/uploads.js";
import type { Call } from "./call.js";
import { isServed } from "./caller-checks.js";
import type { Resolved } from "./stages.js";

/* What the call path does for the files that come with a call. */

const PATH_FIELDS = new CacheKind<Target, Field[]>();

export const pathFields = ({ setup, target }: Resolved): Field[] =>
  setup.caches.remember(PATH_FIELDS, target, () => pathFieldsOf(target.action.input));

export function bringsFiles(call: Call, stage: Resolved, input: unknown): boolean {
  const { files, received, uploads } = call.options;
  if (call.parent) return false;
  return Boolean(files ?? received ?? uploads) || (isServed(call) && hasDataUrls(input, pathFields(stage)));
}

async function storeFile(uploads: Uploads, field: string, file: InputFile): Promise<void> {
  const { name, content } = file ?? {};
  const isWhole = typeof content === "string" || content instanceof Uint8Array;
  if (typeof name !== "string" || !(isWhole || Symbol.asyncIterator in Object(content)))
    throw new SkillcellError(
      "usage",
      `\`files.${field}\` needs a \`name\`, and a \`content\` of text, bytes or a stream.`,
    );
  await uploads.add(field, name, isWhole ? [content] : content).catch((error: unknown) => {
    if (error instanceof SkillcellError) throw error;
    throw new SkillcellError("invalid_input", `Cannot read \`files.${field}\`: ${messageOf(error)}.`);
  });
}

/** Makes the private copies of a call's files, and writes their paths into `input`, which is the call's own copy. */
export async function takeFiles(call: Call, stage: Resolved, input: unknown): Promise<void> {
  const { host, options, tree, run } = call;
  // A run that continues has had its paths filled in.
  if (options.uploads) return claimUploads(options.uploads, run.id);
  const fields = pathFields(stage);
  const uploads = options.received ?? new Uploads(host.home, fileLimitsOf(stage.setup.config).maxSize);
  const given = Object.entries(options.files ?? {}).filter(([, files]) => files !== undefined);
  tree.uploads = uploads.folder;
  for (const [field] of given) fieldNamed(fields, field);
  for (const [field, files] of given) {
    for (const file of [files].flat()) await storeFile(uploads, field, file);
    call.cancellation.throwIfCancelled();
  }
  if (uploads.files.length === 0 && !hasDataUrls(input, fields)) {
    tree.uploads = undefined;
    return;
  }
  if (!isRecord(input)) throw new SkillcellError("invalid_input", "Files can only add to an input that is an object.");
  await storeDataUrls(input, fields, uploads);
  fillFields(input, fields, uploads.files);
  claimUploads(uploads.folder, run.id);
  tree.inputWithFiles = structuredClone(input);
}

/**
 * Opens a call's uploads to it. The caller sent them to a field that the skill declares, so reading them needs no permission.
 * A skill that may write can also change them, or write beside them. A nested call gets them only if its input names them.
 */
export function withUploads(call: Call, authority: Authority, input: unknown): Authority {
  const folder = call.above ? call.above.authority.grant.uploads : call.tree.uploads;
  if (!folder || (call.above && !JSON.stringify(input ?? null).includes(JSON.stringify(folder).slice(1, -1))))
    return authority;
  const { permissions, denials } = authority.grant;
  const kind = permissions.some((each) => each.kind === "fs-write") ? "fs-write" : "fs-read";
  const opened = withoutDenied([{ kind, target: folder }], denials);
  return {
    ...authority,
    grant: { ...authority.grant, uploads: folder, permissions: [...permissions, ...opened] },
    // A key of its own keeps the call's sandbox, and whatever that remembers of the files, from every other call.
    key: sha256(authority.key + folder),
  };
}
