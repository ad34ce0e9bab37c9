import { basename } from "node:path";
import { tryDecodeURIComponent } from "hono/utils/url";
import { describeFile, RunFiles } from "../../../transfer/store.js";
import { webStreamOf } from "../../../transfer/web-stream.js";
import { json } from "../answers.js";
import type { RequestContext, RouteContext } from "../context.js";
import { queryOf } from "../query.js";

/** A browser would run a file of these types as a page, a script or a style, with the console's origin. */
const ACTIVE = /^(?:text\/(?:html|css|javascript)|application\/(?:xml|wasm)|.*\+xml)$/;

const DOWNLOAD_HEADERS = {
  "accept-ranges": "bytes",
  "cache-control": "no-store",
  "content-security-policy": "default-src 'none'; sandbox",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

const filesOf = ({ server, caller }: RequestContext, id: string): RunFiles =>
  new RunFiles(server.host.home, id, caller);

/** The files of a run that can be fetched now, for the run's own answer. */
export function currentFiles(context: RequestContext, id: string): object {
  const { files, expiresAt } = filesOf(context, id);
  if (files.length === 0 || !expiresAt) return { files: undefined };
  return { files: files.map(describeFile), filesExpireAt: new Date(expiresAt).toISOString() };
}

/** Has a plain name for old clients, and the real one in UTF-8. See https://www.rfc-editor.org/rfc/rfc6266 */
function dispositionOf(path: string): string {
  const name = basename(path).toWellFormed();
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (each) => `%${each.charCodeAt(0).toString(16)}`);
  return `attachment; filename="${name.replace(/[^ -~]|["%\\]/g, "_")}"; filename*=UTF-8''${encoded}`;
}

/** The one range that a request asks for. Any other form of the header is ignored, as RFC 9110 allows. */
function rangeOf(header: string | undefined, size: number): { start: number; end: number } | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? "") ?? [];
  if (!first && !last) return undefined;
  if (!first) return { start: Math.max(0, size - Number(last)), end: size - 1 };
  return last && Number(last) < Number(first)
    ? undefined
    : { start: Number(first), end: Math.min(size - 1, Number(last || size)) };
}

export function fileRoute({ env: context, req }: RouteContext): Response {
  const { incoming, outgoing } = context;
  queryOf(context, []);
  // The router would drop a path's empty segments and its last slash, so the path comes from the request itself.
  const path = tryDecodeURIComponent(/\/files\/([^?]*)/.exec(incoming.url ?? "")?.[1] ?? "");
  const stored = filesOf(context, req.param("id") ?? "");
  const file = stored.get(path);
  const etag = `"${file.sha256}"`;
  const range =
    (incoming.headers["if-range"] ?? etag) === etag ? rangeOf(incoming.headers.range, file.size) : undefined;
  if (range && range.start > range.end) {
    const error = {
      code: "usage",
      message: "The range lies past the file's end.",
      hint: "",
      retryable: false,
      details: {},
    };
    return json({ ok: false, error }, 416, { "content-range": `bytes */${file.size}` });
  }
  const headers = {
    ...DOWNLOAD_HEADERS,
    etag,
    "content-type": ACTIVE.test(file.mediaType) ? "application/octet-stream" : file.mediaType,
    "content-disposition": dispositionOf(file.path),
    "content-length": String(range ? range.end - range.start + 1 : file.size),
    ...(range && { "content-range": `bytes ${range.start}-${range.end}/${file.size}` }),
  };
  const stream = incoming.method === "HEAD" || outgoing.closed ? undefined : stored.open(file, range);
  outgoing.on("close", () => stream?.destroy());
  return new Response(stream && webStreamOf(stream), { status: range ? 206 : 200, headers });
}
