function webUrl(link: string, base?: URL): URL | undefined {
  const url = URL.canParse(link, base) ? new URL(link, base) : undefined;
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : undefined;
}

const siteOf = ({ hostname, port }: URL): string => `${hostname.replace(/^www\.|\.$/g, "")}:${port}`;

export function execute(input: { links: string[]; base_url: string }): { links: string[]; internal: string[] } {
  const base = webUrl(input.base_url);
  if (!base) {
    throw Object.assign(new Error("`base_url` is not an HTTP URL."), {
      type: "invalid_url",
      hint: "Write it in full, such as `https://example.com/page`.",
    });
  }
  const [external, internal] = [new Set<string>(), new Set<string>()];
  for (const url of input.links.flatMap((link) => webUrl(link, base) ?? []))
    (siteOf(url) === siteOf(base) ? internal : external).add(url.href);
  return { links: [...external], internal: [...internal] };
}
