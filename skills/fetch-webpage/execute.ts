import { sniffEncoding } from "./libraries.js";

interface Output {
  body: string;
  url: string;
  status: number;
  content_type: string;
}

const ACCEPT = "text/html, application/xhtml+xml, text/*;q=0.9, */*;q=0.8";
const TEXT_TYPE = /^(?:$|text\/|[^;]*(?:[/+](?:xml|json|yaml)|script)\s*(?:;|$))/i;

function failure(type: string, message: string, more: object): Error {
  return Object.assign(new Error(message), { type, ...more });
}

function checkUrl(url: string): void {
  if (!/^\s*https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw failure("invalid_url", "`url` is not an HTTP URL.", {
      hint: "Write it in full, such as `https://example.com/page`.",
    });
  }
}

/** As a browser does it: by the byte-order mark, then the header, then a `<meta>` tag. */
function decode(bytes: Uint8Array, contentType: string): string {
  const transportLayerEncodingLabel = /;\s*charset="?([\w.:-]+)/i.exec(contentType)?.[1];
  const encoding = sniffEncoding(bytes, { transportLayerEncodingLabel, defaultEncoding: "UTF-8" });
  return new TextDecoder(encoding).decode(bytes);
}

export async function execute(input: { url: string }): Promise<Output> {
  checkUrl(input.url);
  const response = await fetch(input.url, { headers: { accept: ACCEPT } });
  const { status, url, headers } = response;
  const content_type = headers.get("content-type") ?? "";
  if (!response.ok) {
    throw failure("http_error", `\`${new URL(url).origin}\` answered with status ${status}.`, {
      retryable: status === 429 || status >= 500,
      details: { status, retry_after: headers.get("retry-after") ?? undefined },
    });
  }
  if (!TEXT_TYPE.test(content_type)) {
    throw failure("not_text", `The page is \`${content_type}\`, which is not text.`, {
      hint: "`http-client` gives such a body as base64.",
    });
  }
  return { body: decode(new Uint8Array(await response.arrayBuffer()), content_type), url, status, content_type };
}
