export interface Caching {
  storable: boolean;
  fresh_for_s: number | null;
  validator: boolean;
}

/** An `Expires` that is no date, such as `0`, means the past. */
function secondsUntil(expires: string, date: string | undefined): number {
  const seconds = (Date.parse(expires) - (Date.parse(date ?? "") || Date.now())) / 1000;
  return /[a-z]/i.test(expires) && seconds > 0 ? Math.round(seconds) : 0;
}

/** As a browser's own cache sees it. */
export function cachingOf(headers: Map<string, string>): Caching {
  const directives = (headers.get("cache-control") ?? "")
    .toLowerCase()
    .split(/[,\n]/)
    .map((each) => each.trim());
  const maxAge = directives.flatMap((each) => /^max-age="?(\d+)"?$/.exec(each)?.[1] ?? [])[0];
  const expires = headers.get("expires");
  const storable = !directives.includes("no-store");
  const stated = maxAge
    ? Math.min(Number(maxAge), 2 ** 31)
    : expires
      ? secondsUntil(expires, headers.get("date"))
      : null;
  return {
    storable,
    fresh_for_s: !storable || directives.includes("no-cache") ? 0 : stated,
    validator: headers.has("etag") || headers.has("last-modified"),
  };
}
