import { isWebUrl, withoutCredentials } from "../address.js";
import type { SourceKind, SourceRequest } from "../source.js";

const INDEX = /^(.+?\/\.well-known\/(?:agent-)?skills)(?:\/index\.json|\/([^/]+)(?:\/skill\.md)?)?$/i;

/** The request for the index of the site at a URL. */
export function siteRequest(access: string, skill?: string): SourceRequest {
  const location = withoutCredentials(access);
  return { text: location, access, skill, source: { type: "well-known", location } };
}

/** A site that lists its skills under `/.well-known/`. For a URL that may also be a repository, see `git.ts`. */
export const wellKnownKind: SourceKind = {
  read(typed) {
    if (!isWebUrl(typed) || /[#?]/.test(typed) || !URL.canParse(typed)) return undefined;
    const address = typed.replace(/\/+$/, "");
    const [, folder, skill] = INDEX.exec(address) ?? [];
    if (folder === undefined && new URL(address).pathname !== "/") return undefined;
    return { ...siteRequest(folder ?? address, skill), text: withoutCredentials(typed) };
  },

  open: async (request, { signal }) => (await import("../well-known.js")).openSite(request, signal),

  isLocal: () => false,
};
