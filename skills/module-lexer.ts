import { parse } from "es-module-lexer";

export { init } from "es-module-lexer";

interface Lexed {
  /** A specifier is absent where it is computed. */
  imports: { specifier: string | null | undefined; isDynamic: boolean; isType: boolean }[];
  exports: ReturnType<typeof parse>[1];
  isModule: boolean;
}

/** A call of `require` with a literal. A bundle's own loader calls it with a variable or a number, which names no module. */
const REQUIRE = /(?<![\w$.#])require(?=\s*\(\s*["'`])/g;
/** TypeScript's `import a = require("a")`. */
const IMPORT_EQUALS = /\bimport(?=\s+[\w$]+\s*=\s*require\b)/g;

/** The lexer knows no `require`. Spelled as an `import()` of the same length, each one is told from text in strings and comments. */
export function lexWithRequires(source: string): Lexed {
  const requires = new Set<number>();
  const respelled = source.replace(IMPORT_EQUALS, "const ").replace(REQUIRE, (_word, at: number) => {
    requires.add(at);
    return "import ";
  });
  const [found, exports, , isModule] = parse(respelled);
  const imports = found.map((each) => {
    const isRequire = requires.has(each.importStart);
    const isType = each.type === "dynamic" ? each.probablyTypeOnly : each.typeOnly;
    return {
      specifier: each.specifier,
      isDynamic: each.type === "dynamic" && !isRequire,
      isType: isType && !isRequire,
    };
  });
  return { imports, exports, isModule };
}
