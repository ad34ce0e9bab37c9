import type { Context } from "skillcell";
import { init, lexWithRequires } from "./libraries.js";

function decode(bytes: Uint8Array, path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw Object.assign(new Error(`\`${path}\` is not UTF-8 text.`), {
      type: "not_text",
      hint: "Unpack it, or save it as UTF-8.",
    });
  }
}

function lex(source: string, path: string): ReturnType<typeof lexWithRequires> {
  try {
    return lexWithRequires(source);
  } catch (error) {
    const { idx } = error as { idx?: number };
    if (idx === undefined) throw error;
    const line = source.slice(0, idx).split("\n").length;
    throw Object.assign(new Error(`\`${path}\` cannot be read as JavaScript, at line ${line}.`), {
      type: "syntax_error",
      hint: "The file may be cut short, or hold JSX.",
      details: { line },
    });
  }
}

export async function execute({ path }: { path: string }, context: Context): Promise<object> {
  // As bytes, since the host would decode a text only to encode it again for the pipe and for the cache.
  const [bytes] = await Promise.all([context.fs.readFile(path), init()]);
  const source = decode(bytes, path);
  const { imports, exports, isModule } = lex(source, path);
  const named = imports.flatMap(({ specifier, isDynamic }) =>
    typeof specifier === "string" ? [{ specifier, dynamic: isDynamic }] : [],
  );
  return {
    bytes: bytes.length,
    is_module: isModule,
    imports: [...new Map(named.map((each) => [`${each.dynamic} ${each.specifier}`, each])).values()],
    computed_imports: imports.filter(({ specifier }) => specifier === undefined).length,
    exports: exports.flatMap((each) => (each.type === "reexport-all" ? [] : [each.name])),
    exports_all_from: exports.flatMap((each) => (each.type === "reexport-all" ? [each.from] : [])),
  };
}
