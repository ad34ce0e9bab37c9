import { ByteReader, Malformed, SECTION, type Sections } from "./binary.js";

const KINDS = ["function", "table", "memory", "global", "tag"] as const;
/** No engine takes more imports, exports or memories than this. */
const MAX_ITEMS = 1_000_000;
export type ExternalKind = (typeof KINDS)[number];

/**
 * A module's imports, exports and memories. They are read without compiling, because Node supports fewer instructions
 * than a cell.
 */
export interface Outline {
  imports: { module: string; name: string; kind: ExternalKind }[];
  exports: Map<string, ExternalKind>;
  /** The imported ones come first. */
  memories: { pages: number; is64: boolean }[];
}

function readKind(reader: ByteReader): ExternalKind {
  const kind = KINDS[reader.byte()];
  if (!kind) throw new Malformed("an import or export is of no known kind");
  return kind;
}

function readLimits(reader: ByteReader): Outline["memories"][number] {
  const flags = reader.byte();
  const pages = reader.number();
  if (flags & 1) reader.number();
  return { pages, is64: (flags & 4) !== 0 };
}

export function outlineOf(sections: Sections): Outline {
  const outline: Outline = { imports: [], exports: new Map(), memories: [] };
  function eachIn(id: number, read: (reader: ByteReader) => void): void {
    const content = sections.get(id) ?? Uint8Array.of(0);
    if (new ByteReader(content).number() > MAX_ITEMS) throw new Malformed(`section ${id} has too many items`);
    const reader = new ByteReader(content);
    reader.each(() => read(reader));
  }
  eachIn(SECTION.import, (reader) => {
    const [module, name, kind] = [reader.name(), reader.name(), readKind(reader)];
    outline.imports.push({ module, name, kind });
    if (kind !== "function" && kind !== "memory") reader.skipType();
    if (kind === "memory") outline.memories.push(readLimits(reader));
    else if (kind === "table") readLimits(reader);
    else reader.number();
  });
  eachIn(SECTION.memory, (reader) => outline.memories.push(readLimits(reader)));
  eachIn(SECTION.export, (reader) => {
    outline.exports.set(reader.name(), readKind(reader));
    reader.number();
  });
  return outline;
}

/** Counts a module's types. The section's own count is not enough, because a recursion group holds several types. */
export function countTypes(section: Uint8Array): number {
  const reader = new ByteReader(section);
  let count = 0;
  function skipField(): void {
    reader.skipType();
    reader.byte();
  }
  function skipDefinition(first: number): void {
    const isSubtype = first === 0x50 || first === 0x4f;
    if (isSubtype) reader.each(() => reader.number());
    const form = isSubtype ? reader.byte() : first;
    if (form === 0x5e) skipField();
    else if (form === 0x5f) reader.each(skipField);
    else if (form === 0x60) for (const _list of ["parameters", "results"]) reader.each(() => reader.skipType());
    else throw new Malformed("a type is of no known form");
    count++;
  }
  reader.each(() => {
    const first = reader.byte();
    if (first === 0x4e) reader.each(() => skipDefinition(reader.byte()));
    else skipDefinition(first);
  });
  return count;
}
