import { join } from "node:path";
import { statOf } from "../../../disk/paths.js";

/*
 * Installed packages and build caches hold most of a project's files, so the survey searches only their top level, where
 * a user might put a secret. A folder must have the right name and place. A marker file alone, such as `pyvenv.cfg`, could
 * be planted by one call to unmask a folder for the next.
 */

const BY_NAME = new Set([
  ...["node_modules", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"],
  ...[".turbo", ".parcel-cache", ".pnpm-store"],
]);
const BY_PLACE = [
  /\.git(?:\/.+)?\/(?:objects|lfs)/,
  /\.(?:next|yarn)\/cache/,
  /(?:[Ll]ib|(?:python|pypy)[\d.]*t?)\/site-packages/,
  /target\/(?:debug|release)\/(?:deps|build|incremental|\.fingerprint)/,
];
const PLACE = new RegExp(`/(?:${BY_PLACE.map(({ source }) => source).join("|")})$`);
const MAY_HAVE_PLACE = /^(?:objects|lfs|cache|site-packages|deps|build|incremental|\.fingerprint)$/;

export const isGenerated = (path: string, name: string): boolean =>
  BY_NAME.has(name) || (MAY_HAVE_PLACE.test(name) && PLACE.test(path));

/**
 * Whether a folder in `node_modules` is a package, or a scope of packages. Some packages ship an `.env` or a `.pem` file,
 * which they need, and whose mask would keep npm from replacing them.
 */
export const isPackage = (path: string, name: string): boolean =>
  name.startsWith("@") || (!name.startsWith(".") && statOf(join(path, "package.json")) !== undefined);
