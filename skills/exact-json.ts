import { printParseErrorCode, visit } from "jsonc-parser";

/*
 * A JSON parser that loses no digits and locates its errors. A skill may import only from its own folder, so each skill
 * that needs this module re-exports it from its `libraries.ts`, which the build bundles.
 */

export interface Parsed {
  data: unknown;
  /** JSON Pointers to the numbers that would have lost digits. Each is a string in `data`, as it was written. */
  numbers_as_text?: string[];
}

/** Leaves room, within the depth that an output may have, for what is wrapped around the value. */
const MAX_DEPTH = 120;

export class JsonError extends Error {
  readonly type = "invalid_json";
  readonly details: { line: number; column: number };

  constructor(reason: string, line: number, column: number) {
    super(`Invalid JSON at line ${line}, column ${column}: ${reason}.`);
    this.details = { line, column };
  }
}

function significantDigits(number: string): string | undefined {
  return /[1-9](?:\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ""))?.[0];
}

function keepsDigits(source: string, value: number): boolean {
  const printed = String(value);
  return printed === source || (Number.isFinite(value) && significantDigits(printed) === significantDigits(source));
}

function pointerTo(path: (string | number)[]): string {
  return path.map((part) => `/${String(part).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

/** `lenient` allows comments and trailing commas. `firstLine` is where the text starts in a larger document. */
export function parseJson(source: string, { lenient = false, firstLine = 1 } = {}): Parsed {
  const text = source.replace(/^\ufeff/, "");
  const result: Parsed = { data: null };
  const parents: (unknown[] | Record<string, unknown>)[] = [];
  let key = "";

  function add(value: unknown): void {
    const parent = parents.at(-1);
    if (!parent) result.data = value;
    else if (Array.isArray(parent)) parent.push(value);
    else if (key !== "__proto__") parent[key] = value;
    else Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
  }

  function open(value: unknown[] | Record<string, unknown>, line: number, column: number): void {
    add(value);
    if (parents.push(value) <= MAX_DEPTH) return;
    throw new JsonError(`it nests more than ${MAX_DEPTH} levels deep`, firstLine + line, column + 1);
  }

  visit(
    text,
    {
      onObjectBegin: (_offset, _length, line, column) => open({}, line, column),
      onArrayBegin: (_offset, _length, line, column) => open([], line, column),
      onObjectEnd: () => parents.pop(),
      onArrayEnd: () => parents.pop(),
      onObjectProperty(name) {
        key = name;
      },
      onLiteralValue(value: unknown, offset, length, _line, _column, path) {
        const written = text.slice(offset, offset + length);
        const isExact = typeof value !== "number" || keepsDigits(written, value);
        add(isExact ? value : written);
        if (isExact) return;
        result.numbers_as_text ??= [];
        result.numbers_as_text.push(pointerTo(path()));
      },
      onError(code, _offset, _length, line, column) {
        const reason = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
        throw new JsonError(reason.toLowerCase(), firstLine + line, column + 1);
      },
    },
    { disallowComments: !lenient, allowTrailingComma: lenient },
  );
  return result;
}
