import { parseOrigin } from "../../contract/origin.js";

const READERS = "cat|head|tail|grep|rg|find|ls|wc|du|stat|file|diff|git|sort|awk|sed|jq|cut|\\w+sum|pdftotext";
const WRITERS = "cp|mv|rm|mkdir|touch|tee|ln|tar|zip|unzip|gzip|chmod|sed -i|pandoc|ffmpeg|convert|magick|soffice|make";
const GIT_WRITERS = "git (?:clone|apply|checkout)";
const CLIENTS = "curl|wget|gh|git (?:clone|fetch|pull|push)";

/** The permission that each well-known program is likely to need. */
export const PROGRAM_NEEDS: [permission: string, programs: string][] = [
  ["fs-read", READERS],
  ["fs-write", `${WRITERS}|${GIT_WRITERS}|wget|curl\\b[^|;]* -[a-zA-Z]*[oO]`],
  ["network", CLIENTS],
];

/** Variables that a jail sets itself, or that mean nothing in one. */
export function isAmbient(name: string): boolean {
  return /^(?:PATH|HOME|PWD|OLDPWD|TMPDIR|TE?MP|USER|SHELL|TERM|LANG|LC_\w+|NO_COLOR|(?:HTTPS?|NO)_PROXY)$/i.test(name);
}

/** The narrowest permission for a URL, of which only the start may be known. `\0` stands for the unknown rest. */
export function networkFor(url: string): string {
  const origin = /^https?:\/\/[a-z0-9.-]+(?::\d+)?(?=[/?#]|$)/i.exec(url)?.[0];
  return origin && parseOrigin(origin) ? `network:${origin.toLowerCase()}` : "network";
}
