import { basename } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isRecord } from "../../../contract/json.js";
import type { Fields, McpRequest } from "../../../contract/mcp.js";
import { isFilePermission } from "../../../contract/permission.js";
import type { Refusal } from "../../../contract/result.js";
import { isInside, realPath, statOf } from "../../../disk/paths.js";
import type { Grant } from "../../../policy/grant.js";

/*
 * A server can ask its client for two things that a grant limits: the client's folders, and the use of its model. Until the
 * 2025 revisions it sends a request for each. From 2026-07-28 it lists them in a result, as `inputRequests`, and the client
 * repeats its request with `inputResponses`.
 */

export const SAMPLING = "sampling/createMessage";
export const SAMPLING_REFUSAL: Refusal = { permission: "llm", attempt: "use the agent's model" };

export const maySample = (grant: Grant | undefined): boolean => !!grant?.permissions.some(({ kind }) => kind === "llm");

export function asksForSampling(result: Fields | undefined): boolean {
  const requests = isRecord(result?.inputRequests) ? Object.values(result.inputRequests) : [];
  return requests.some((each) => isRecord(each) && each.method === SAMPLING);
}

function folderOf(root: unknown): string | undefined {
  const isLocal = isRecord(root) && typeof root.uri === "string" && /^file:\/\/(?:localhost)?\//.test(root.uri);
  return isLocal && !/%2f|%00|%(?![\da-f]{2})/i.test(root.uri as string)
    ? realPath(fileURLToPath(root.uri as string))
    : undefined;
}

/** Keeps each root that the grant covers. A root that is wider than the grant becomes the granted folders in it. */
export function withRootsNarrowed(result: Fields, grant: Grant | undefined): Fields {
  if (!Array.isArray(result.roots)) return result;
  const granted = [...new Set(grant?.permissions.filter(isFilePermission).map(({ target = "" }) => target))];
  const outermost = granted.filter((path) => !granted.some((other) => other !== path && isInside(other, path)));
  const roots = result.roots.flatMap((root: unknown) => {
    const folder = folderOf(root);
    if (folder === undefined) return [];
    if (outermost.some((path) => isInside(path, folder))) return [root];
    const within = outermost.filter((path) => isInside(folder, path) && statOf(path)?.isDirectory());
    return within.map((path) => ({ uri: pathToFileURL(path).href, name: basename(path) }));
  });
  return { ...result, roots };
}

/** Returns the request itself, unless it carries answers to the server's own requests. */
export function withAnswersNarrowed(request: McpRequest, grant: Grant): McpRequest {
  const answers = request.params?.inputResponses;
  if (!isRecord(answers)) return request;
  const narrowed = Object.entries(answers).map(([key, each]) => [
    key,
    isRecord(each) ? withRootsNarrowed(each, grant) : each,
  ]);
  return { ...request, params: { ...request.params, inputResponses: Object.fromEntries(narrowed) } };
}
