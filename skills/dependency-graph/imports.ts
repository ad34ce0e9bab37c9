import { lexWithRequires } from "./libraries.js";

type Imports = ReturnType<typeof lexWithRequires>["imports"];

/** Where a statement that loads a module may begin, in formatted code. */
const STATEMENT = /^(?=import\b|export\s+(?:type\s+)?[{*])/m;
/** Each line, up to its comment. */
const CODE = /^(?:(?!\/\/).)*/gm;
const LOADING_CALL = /(?<![\w$.])(?:require|(?<!typeof )import(?![^)]*\)\.[A-Z]))\(\s*["'][^"'\n]*["']\s*\)/g;

function lex(source: string): Imports | undefined {
  try {
    return lexWithRequires(source).imports;
  } catch (error) {
    if (error instanceof Error && "idx" in error) return undefined;
    throw error;
  }
}

/**
 * The lexer does not support JSX. If it rejects a file, each call that loads a module, and each import or export that starts a line,
 * is lexed separately.
 */
function lexInParts(source: string): Imports {
  const text = source.replace(/(?:^[ \t]*|\{)\/\*.*?\*\//gms, "");
  const statements = text
    .split(STATEMENT)
    .map((part) => /^(?:import|export)[^"';]*["'][^"'\n]*["']\)?/.exec(part)?.[0] ?? "");
  const calls = text.match(CODE)?.join("\n").match(LOADING_CALL) ?? [];
  return [...statements, ...calls].flatMap((part) => lex(part) ?? []);
}

export function importsOf(source: string, withTypes: boolean): { specifiers: string[]; isPartial: boolean } {
  const whole = lex(source);
  const specifiers = (whole ?? lexInParts(source)).flatMap(({ specifier, isType }) =>
    specifier && (withTypes || !isType) ? [specifier] : [],
  );
  return { specifiers, isPartial: !whole };
}
