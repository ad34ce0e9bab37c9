import { gzipSync } from "node:zlib";
import { Header, Pax } from "tar";
import { SkillcellError } from "../../contract/errors.js";
import { PACKAGE_NAME } from "../sources/address.js";
import { jsonObjectOf } from "../sources/json-object.js";
import { OWN_PACKAGE_FILE, WRAPPER_MARK } from "../sources/wrapper.js";
import type { SkillPackage } from "./package.js";

const BLOCK = 512;
const FIXED_TIME = new Date("2000-01-01T00:00:00Z");
const COPIED_KEYS = ["license", "author", "homepage", "repository", "bugs", "type", "bin", "dependencies"];

export type PackageJson = Record<string, unknown> & { name: string; version: string };

/**
 * Builds the `package.json` that a registry needs. `wanted` is a package name, or only a scope. The default name comes
 * from the skill's own `package.json` unless that is private, and otherwise from the manifest.
 */
export function wrapperOf({ files, contract }: SkillPackage, wanted: string | undefined): PackageJson {
  const bytes = files.get("package.json")?.bytes ?? Buffer.from("{}");
  const own = jsonObjectOf(bytes, "The skill's `package.json`", "invalid_manifest", "Fix it, or delete it.");
  const named = typeof own.name === "string" && !own.private ? own.name : contract.name;
  const name = wanted && /^@[^/]+$/.test(wanted) ? `${wanted}/${contract.name}` : (wanted ?? named);
  const keywords = [...new Set(["skillcell", ...(Array.isArray(own.keywords) ? own.keywords : [])])];
  const kept = Object.fromEntries(COPIED_KEYS.map((key) => [key, own[key]]));
  return { name, version: contract.version, description: contract.description, keywords, ...kept, ...WRAPPER_MARK };
}

export function checkPackageName(name: string): void {
  if (PACKAGE_NAME.test(name) && name === name.toLowerCase() && name.length <= 214) return;
  throw new SkillcellError("usage", `\`${name}\` cannot name an npm package.`, {
    hint: "Give a name in lower-case ASCII with `--package`, such as `@acme/my-skill`.",
  });
}

/** Builds a reproducible `.tgz`: its entries are sorted, and record no real time, owner or operating system. */
export function tarballOf(skillPackage: SkillPackage, wrapper: PackageJson): Buffer {
  const files = new Map(skillPackage.files);
  if (files.has(OWN_PACKAGE_FILE))
    throw new SkillcellError("conflict", `\`${OWN_PACKAGE_FILE}\` is a name that \`pack\` needs.`, {
      hint: "Rename that file.",
    });
  const own = files.get("package.json");
  if (own) files.set(OWN_PACKAGE_FILE, own);
  files.set("package.json", { bytes: Buffer.from(`${JSON.stringify(wrapper, null, 2)}\n`), isExecutable: false });
  const named = Array.from(files, ([name, file]) => ({ ...file, path: `package/${name.normalize("NFC")}` }));
  const blocks = named
    .sort((a, b) => Buffer.compare(Buffer.from(a.path), Buffer.from(b.path)))
    .flatMap(({ path, bytes, isExecutable }) => {
      const header = new Header({
        path,
        type: "File",
        size: bytes.length,
        mode: isExecutable ? 0o755 : 0o644,
        mtime: FIXED_TIME,
        uid: 0,
        gid: 0,
      });
      const extended = header.encode() ? [new Pax({ path, mtime: FIXED_TIME }).encode()] : [];
      return [...extended, header.block as Buffer, bytes, Buffer.alloc((BLOCK - (bytes.length % BLOCK)) % BLOCK)];
    });
  const archive = gzipSync(Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]), { level: 9 });
  // Byte 9 of a gzip header names the operating system, and 255 means "unknown".
  archive[9] = 255;
  return archive;
}
