import { existsSync } from "node:fs";
import { SkillcellError } from "../../contract/errors.js";
import { absolutePath } from "../../disk/paths.js";
import { notASource } from "./address.js";
import { SOURCE_KINDS } from "./kinds.js";
import type { SourceRequest } from "./source.js";
import { ARCHIVE, isPackedSkill } from "./typed-path.js";

export function parseSource(written: string, cwd: string, base: string, registry?: string): SourceRequest {
  const typed = written.trim();
  if (/\p{Cc}/u.test(typed) || typed === "") throw notASource(typed);
  // A client ends the host at `?`, `#` or `\`. The part after a later `@` would be recorded as the host, and not fetched.
  if (/^(?:git\+)?https?:\/\/[^/]*[?#\\][^/]*@/i.test(typed)) throw notASource(typed);
  for (const kind of Object.values(SOURCE_KINDS)) {
    const request = kind.read(typed, { cwd, base, registry });
    if (request) return request;
  }
  throw notASource(typed);
}

/**
 * Refuses text such as `skills/pdf` if that path exists, because it also names a GitHub repository that anyone could
 * own.
 */
export function checkNotAmbiguous(typed: string, cwd: string): void {
  const path = absolutePath(cwd, typed);
  if (!/^\w[^:]*\//.test(typed) || ARCHIVE.test(typed) || !existsSync(path) || isPackedSkill(path)) return;
  throw new SkillcellError("usage", `\`${typed}\` is a path here, and also reads as a repository on GitHub.`, {
    hint: `Write \`./${typed}\` or \`github:${typed}\`.`,
  });
}
