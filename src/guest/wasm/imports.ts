import { ASSEMBLYSCRIPT_IMPORTS, SKILLCELL_IMPORTS } from "./own-imports.js";
import type { Import } from "./process.js";
import { FD_IMPORTS } from "./wasip1/fd.js";
import { PATH_IMPORTS } from "./wasip1/path.js";
import { SYSTEM_IMPORTS } from "./wasip1/system.js";

/** The implementation of each name in `MODULE_IMPORTS`. */
export const IMPORTS: Record<string, Record<string, Import>> = {
  wasi_snapshot_preview1: { ...SYSTEM_IMPORTS, ...FD_IMPORTS, ...PATH_IMPORTS },
  skillcell: SKILLCELL_IMPORTS,
  env: ASSEMBLYSCRIPT_IMPORTS,
};
