import { PAGES_EXPORT, START_EXPORT } from "../../contract/wasm.js";
import { ByteReader, encodeNumber, Malformed, SECTION, type Sections, sized, writeSections } from "./binary.js";
import { findGrows, MEMORY_GROW } from "./instructions.js";
import { countTypes, type ExternalKind, type Outline } from "./outline.js";

const [I32, I64, FUNCTION_TYPE, MUTABLE, NO_RESULT] = [0x7f, 0x7e, 0x60, 1, 0x40];
const [UNREACHABLE, IF, END, CALL, LOCAL_GET, GLOBAL_GET, GLOBAL_SET] = [0x00, 0x04, 0x0b, 0x10, 0x20, 0x23, 0x24];
const [MEMORY_SIZE, I64_CONST, I64_GT_U, I64_ADD, I64_EXTEND_U, MINUS_ONE] = [0x3f, 0x42, 0x56, 0x7c, 0xad, 0x7f];
const [EXPORT_FUNCTION, EXPORT_GLOBAL] = [0, 3];
const GROW_FIRST_MEMORY = Buffer.from([MEMORY_GROW, 0]);
const MAX_MEMORIES = 100;

function countIn(sections: Sections, id: number): number {
  return new ByteReader(sections.get(id) ?? Uint8Array.of(0)).number();
}

function append(sections: Sections, id: number, items: (Uint8Array | number[])[]): void {
  const old = new ByteReader(sections.get(id) ?? Uint8Array.of(0));
  const count = Buffer.from(encodeNumber(old.number() + items.length));
  sections.set(id, Buffer.concat([count, old.bytes.subarray(old.at), ...items.map((item) => Buffer.from(item))]));
}

function exportOf(name: string, kind: number, index: number): number[] {
  return [...sized(Buffer.from(name)), kind, ...encodeNumber(index)];
}

/** `if (memory.size + delta > pages) { pages = -1; trap }`, then the grow itself. */
function checkedGrow(memory: number, is64: boolean, pagesGlobal: number): Buffer {
  const widen = is64 ? [] : [I64_EXTEND_U];
  const pages = encodeNumber(pagesGlobal);
  const wanted = [MEMORY_SIZE, memory, ...widen, LOCAL_GET, 0, ...widen, I64_ADD];
  const stop = [IF, NO_RESULT, I64_CONST, MINUS_ONE, GLOBAL_SET, ...pages, UNREACHABLE, END];
  return sized([0, ...wanted, GLOBAL_GET, ...pages, I64_GT_U, ...stop, LOCAL_GET, 0, MEMORY_GROW, memory, END]);
}

function redirectGrows(code: Uint8Array, memories: number, firstCheck: number): Buffer {
  const reader = new ByteReader(code);
  const pieces: Uint8Array[] = [];
  let copiedTo = 0;
  reader.each(() => {
    const before = reader.at;
    const body = reader.take(reader.number());
    if (memories === 1 && Buffer.prototype.indexOf.call(body, GROW_FIRST_MEMORY) < 0) return;
    const parts: Uint8Array[] = [];
    let copied = 0;
    findGrows(new ByteReader(body), (memory, start, end) => {
      parts.push(body.subarray(copied, start), Buffer.from([CALL, ...encodeNumber(firstCheck + memory)]));
      copied = end;
    });
    if (copied === 0) return;
    pieces.push(code.subarray(copiedTo, before), sized(Buffer.concat([...parts, body.subarray(copied)])));
    copiedTo = reader.at;
  });
  return Buffer.concat([...pieces, code.subarray(copiedTo)]);
}

/**
 * Routes each `memory.grow` through a check that reports the memory limit. The engine refuses a grow silently, and the
 * module would then fail with an unrelated error. The check only improves the error: the engine and the meter enforce
 * the limit. Every addition goes at the end of its section, so existing indices stay valid.
 */
export function instrument(original: Sections, { imports, memories }: Outline): Uint8Array {
  const sections = new Map(original);
  const total = (kind: ExternalKind, id: number) =>
    imports.filter((each) => each.kind === kind).length + countIn(original, id);
  const start = sections.get(SECTION.start);
  if (start)
    append(sections, SECTION.export, [exportOf(START_EXPORT, EXPORT_FUNCTION, new ByteReader(start).number())]);
  sections.delete(SECTION.start);

  const [types, code] = [sections.get(SECTION.type), sections.get(SECTION.code)];
  if (!types || !code || memories.length === 0) return writeSections(sections);
  if (memories.length > MAX_MEMORIES) throw new Malformed(`it has more than ${MAX_MEMORIES} memories`);
  const [firstType, pagesGlobal] = [countTypes(types), total("global", SECTION.global)];
  sections.set(SECTION.code, redirectGrows(code, memories.length, total("function", SECTION.function)));
  append(
    sections,
    SECTION.type,
    [I32, I64].map((size) => [FUNCTION_TYPE, 1, size, 1, size]),
  );
  append(
    sections,
    SECTION.function,
    memories.map(({ is64 }) => encodeNumber(firstType + Number(is64))),
  );
  append(
    sections,
    SECTION.code,
    memories.map(({ is64 }, at) => checkedGrow(at, is64, pagesGlobal)),
  );
  append(sections, SECTION.global, [[I64, MUTABLE, I64_CONST, 0, END]]);
  append(sections, SECTION.export, [exportOf(PAGES_EXPORT, EXPORT_GLOBAL, pagesGlobal)]);
  return writeSections(sections);
}
