import { hrefsIn } from "./hrefs.js";

/** A placeholder base, used to check that a relative link is well formed. */
const ANY_BASE = "https://base.invalid/";

function webUrl(href: string, base?: string): string | undefined {
  const url = URL.canParse(href, base) ? new URL(href, base) : undefined;
  return url?.protocol === "http:" || url?.protocol === "https:" ? url.href : undefined;
}

function linkOf(written: string, base: string | undefined): string | undefined {
  const href = written.replace(/[\t\r\n]/g, "").trim();
  if (href === "" || href.startsWith("#")) return undefined;
  const resolved = webUrl(href, base ?? ANY_BASE);
  return resolved && (base === undefined || /^https?:\/\//i.test(href) ? href : resolved);
}

export function execute({ html, base_url }: { html: string; base_url?: string }): { links: string[] } {
  if (base_url !== undefined && !webUrl(base_url)) {
    throw Object.assign(new Error("`base_url` is not an HTTP URL."), {
      type: "invalid_url",
      hint: "Write it in full, such as `https://example.com/page`.",
    });
  }
  const hrefs = hrefsIn(html);
  const base = webUrl(hrefs.find(({ tag }) => tag === "base")?.href ?? "", base_url) ?? base_url;
  const links = hrefs
    .filter(({ tag }) => tag === "a" || tag === "area")
    .flatMap(({ href }) => linkOf(href, base) ?? []);
  return { links: [...new Set(links)] };
}
