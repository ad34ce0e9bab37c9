import { join } from "node:path";
import type { Body } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { listOf } from "../../contract/nearest.js";
import { MB } from "../../contract/units.js";
import { ALLOCATORS, COMPONENT_IMPORTS, MODULE_IMPORTS, PAGE_BYTES, type WasmCode } from "../../contract/wasm.js";
import { readVerified } from "../../packages/verified-file.js";
import { checkEntry } from "../entry.js";
import type { Facilities, Preparation, Subject } from "../runner.js";
import { clip } from "../thrown.js";
import { isComponent, Malformed, readSections } from "./binary.js";
import { instrument } from "./instrument.js";
import { type Outline, outlineOf } from "./outline.js";
import { transpile } from "./transpile.js";

export type WasmBody = Body & { kind: "wasm" };

export interface Executable extends WasmCode {
  /** The size of its memories before any code runs. */
  initialBytes: number;
}

const MAX_FILE_BYTES = 128 * MB;
const KNOWN = new Set(
  Object.entries(MODULE_IMPORTS).flatMap(([module, names]) => names.map((name) => `${module}.${name}`)),
);

function incompatible(message: string, hint: string, details = {}): SkillcellError {
  return new SkillcellError("incompatible", message, { hint, details });
}

function refuseImports(entry: string, unknown: string[], hint: string): void {
  if (unknown.length === 0) return;
  const imports = unknown.slice(0, 20).map((name) => clip(name.replace(/\p{Cc}/gu, "?"), 200));
  throw incompatible(`\`${entry}\` imports ${listOf(imports)}, which Skillcell does not provide.`, hint, { imports });
}

function checkModule(entry: string, { imports, exports }: Outline): void {
  const unknown = imports.filter(({ module, name, kind }) => kind !== "function" || !KNOWN.has(`${module}.${name}`));
  refuseImports(
    entry,
    unknown.map(({ module, name }) => `${module}.${name}`),
    `A module may import the functions of \`wasi_snapshot_preview1\`, and from \`skillcell\`: ${MODULE_IMPORTS.skillcell.join(", ")}.`,
  );
  const has = (name: string) => exports.get(name) === "function";
  if (!has("handle_input") && !has("_start")) {
    const hint = "Build a WASI command, or export `handle_input(ptr, len)` and `alloc(len)`.";
    throw incompatible(`\`${entry}\` exports neither \`_start\` nor \`handle_input\`.`, hint);
  }
  const allocates = has("handle_input") || imports.some(({ module }) => module === "skillcell");
  if (allocates && !ALLOCATORS.some(has)) {
    const hint = `Export a function from a length to a pointer, under one of these names: ${ALLOCATORS.join(", ")}.`;
    throw incompatible(`\`${entry}\` exports no allocator.`, hint);
  }
  if ((allocates || imports.length > 0) && exports.get("memory") !== "memory")
    throw incompatible(`\`${entry}\` does not export its memory.`, "Export it as `memory`.");
}

function checkComponent(entry: string, imports: string[], exports: string[]): void {
  refuseImports(
    entry,
    imports.filter((name) => !COMPONENT_IMPORTS.some((known) => known === name)),
    "A component may import `wasi:cli`, `wasi:clocks`, `wasi:filesystem`, `wasi:http`, `wasi:io` and `wasi:random`, of WASI 0.2.",
  );
  if (exports.some((name) => name === "execute" || name.startsWith("wasi:cli/run@0.2."))) return;
  throw incompatible(
    `\`${entry}\` exports neither \`wasi:cli/run@0.2\` nor \`execute\`.`,
    "Build a command, or export `execute: func(input: string) -> result<string, string>`.",
  );
}

function instrumented(modules: [string, Uint8Array][], check?: (outline: Outline) => void): Executable {
  const executable: Executable = { modules: {}, initialBytes: 0 };
  for (const [name, bytes] of modules) {
    const sections = readSections(bytes);
    const outline = outlineOf(sections);
    check?.(outline);
    executable.modules[name] = instrument(sections, outline);
    for (const { pages } of outline.memories)
      executable.initialBytes = Math.max(executable.initialBytes, pages * PAGE_BYTES);
  }
  return executable;
}

export function notWebAssembly(entry: string, reason: string): SkillcellError {
  const hint = "Build it again. `entry` takes the binary format, so a `.wat` file needs `wat2wasm`.";
  return incompatible(`\`${entry}\` is not valid WebAssembly: ${reason}.`, hint);
}

function readEntry({ skill, snapshot }: Omit<Subject, "borrowed">, entry: string): Uint8Array {
  checkEntry({ skill, snapshot }, entry);
  const [name = entry, hash] = [...snapshot.files].find(([each]) => each.normalize() === entry.normalize()) ?? [];
  return readVerified(join(skill.path, name), hash, MAX_FILE_BYTES);
}

/** Reads and checks a skill's entry, and makes it ready for a cell. None of its code runs. */
export async function loadEntry(
  subject: Omit<Subject, "borrowed">,
  facilities: Facilities,
  preparation: Omit<Preparation, "jail">,
): Promise<Executable> {
  const { entry } = subject.action.body as WasmBody;
  const bytes = readEntry(subject, entry);
  try {
    if (!isComponent(bytes)) return instrumented([["main", bytes]], (outline) => checkModule(entry, outline));
    const { script, modules, imports, exports } = await transpile(bytes, facilities, preparation);
    checkComponent(entry, imports, exports);
    const cores = Object.entries(modules).map(([name, text]): [string, Buffer] => [name, Buffer.from(text, "base64")]);
    return { ...instrumented(cores), script };
  } catch (error) {
    throw error instanceof Malformed ? notWebAssembly(entry, error.message) : error;
  }
}
