import { parse } from "./libraries.js";

type Imports = ReturnType<typeof parse>[0];

/** Where a statement that loads a module may begin, in formatted code. */
const STATEMENT = /^(?=import\b|export\s+(?:type\s+)?[{*])/m;

function lex(source: string): Imports | undefined {
  try {
    return parse(source)[0];
  } catch (error) {
    if (error instanceof Error && "idx" in error) return undefined;
    throw error;
  }
}

/**
 * The lexer does not support JSX. If it rejects a file, each import or export that starts a line is lexed separately.
 */
function lexInParts(source: string): Imports {
  return source
    .replace(/^[ \t]*\/\*.*?\*\//gms, "")
    .split(STATEMENT)
    .flatMap((part) => lex(/^(?:import|export)[^"';]*["'][^"'\n]*["']\)?/.exec(part)?.[0] ?? "") ?? []);
}

export function importsOf(source: string, withTypes: boolean): { specifiers: string[]; isPartial: boolean } {
  const whole = lex(source);
  const specifiers = (whole ?? lexInParts(source)).flatMap((each) => {
    const isType = each.type === "dynamic" ? each.probablyTypeOnly : each.typeOnly;
    return each.specifier && (withTypes || !isType) ? [each.specifier] : [];
  });
  return { specifiers, isPartial: !whole };
}
