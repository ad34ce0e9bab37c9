import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Cancellation } from "../../contract/cancellation.js";
import { SkillcellError, systemCode } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { DEFAULT_LIMITS, type Limits } from "../../contract/limits.js";
import { MB } from "../../contract/units.js";
import type { Transpiled, WasmCode } from "../../contract/wasm.js";
import { sha256 } from "../../disk/files.js";
import { builtFile } from "../../disk/installation.js";
import type { CellJob } from "../../sandbox/cell/cell-call.js";
import { ownJob } from "../cell-job.js";
import type { Facilities, Preparation } from "../runner.js";
import { clip } from "../thrown.js";
import { Malformed } from "./binary.js";

const PACKAGE = "@bytecodealliance/jco-transpile";
/**
 * The supported versions. The transpiler's internal files are loaded directly, because the package's API would run it
 * in this process with full disk access.
 */
const SERIES = "0.25";
const BINDGEN = "js-component-bindgen-component";
const LIMITS: Limits = { ...DEFAULT_LIMITS, memory: 2048 * MB, cpu: 60_000, timeout: 120_000, output: 256 * MB };

function findPackage(): { folder: string; version: string } {
  let state = "is not installed";
  try {
    const folder = dirname(dirname(createRequire(import.meta.url).resolve(PACKAGE)));
    const { version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as { version: string };
    if (version.startsWith(`${SERIES}.`)) return { folder, version };
    state = `is installed as ${version}`;
  } catch (error) {
    if (systemCode(error) !== "MODULE_NOT_FOUND") throw error;
  }
  throw new SkillcellError("requirement_missing", `A component needs \`${PACKAGE}\` ${SERIES}, which ${state}.`, {
    hint: `Run \`npm install ${PACKAGE}@${SERIES}\` where Skillcell is installed, with \`-g\` if that is global.`,
    details: { requirement: PACKAGE },
  });
}

function transpilerIn(folder: string): WasmCode {
  const read = (name: string) => readFileSync(join(folder, "vendor", name));
  const cores = readdirSync(join(folder, "vendor")).filter((name) => name.startsWith(`${BINDGEN}.core`));
  return {
    script: read(`${BINDGEN}-instantiation.js`).toString(),
    modules: Object.fromEntries(cores.map((name) => [name, read(name)])),
  };
}

function isTranspiled(value: unknown): value is Transpiled {
  if (!isRecord(value) || typeof value.script !== "string" || !isRecord(value.modules)) return false;
  const lists = [value.imports, value.exports, Object.values(value.modules)];
  return lists.every((list) => Array.isArray(list) && list.every((item) => typeof item === "string"));
}

function jobFor(component: Uint8Array, folder: string, cancellation: Cancellation): CellJob {
  const code = readFileSync(builtFile("guest-transpiler.js"), "utf8");
  return { ...ownJob(code, component, LIMITS, cancellation), setup: () => transpilerIn(folder) };
}

/** The transpiler parses untrusted bytes, so it runs in its own cell, with limits and no grant. */
export function transpile(
  component: Uint8Array,
  { cells, contentCache }: Facilities,
  preparation: Omit<Preparation, "jail">,
): Promise<Transpiled> {
  const { folder, version } = findPackage();
  const key = ["component", version, sha256(component)];
  return contentCache.remember(key, async () => {
    preparation.announce("Transpiling the component");
    const cancellation = new Cancellation();
    const unwatch = preparation.cancellation.watch((reason) => cancellation.cancel(reason));
    try {
      preparation.cancellation.throwIfCancelled();
      const { output, fault } = await cells.run(key.join(" "), jobFor(component, folder, cancellation));
      if (isTranspiled(output)) return output;
      const reason = isRecord(fault) && typeof fault.message === "string" ? fault.message : "the transpiler gave up";
      throw new Malformed(clip(reason, 500).replace(/[\p{Cc}\s]+/gu, " "));
    } catch (error) {
      const isOverLimit = error instanceof SkillcellError && "limit" in error.details;
      if (!isOverLimit || preparation.cancellation.reason) throw error;
      const message = `Transpiling the component went past its \`${error.details.limit}\` limit.`;
      throw new SkillcellError(error.code, message, { hint: "Build a smaller component.", details: error.details });
    } finally {
      unwatch();
    }
  });
}
