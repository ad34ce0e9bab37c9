// A static import: the build keeps this package apart as CommonJS, where `import()` would give no named exports.
import { RE2JS, RE2JSException } from "re2js";

/** Compiles a pattern with RE2, which matches in linear time. Returns `undefined` for a pattern that RE2 cannot express. */
export function linearPattern(source: string, ignoresCase = false): Pick<RegExp, "test"> | undefined {
  try {
    return RE2JS.compile(RE2JS.translateRegExp(source), ignoresCase ? RE2JS.CASE_INSENSITIVE : 0);
  } catch (error) {
    if (error instanceof RE2JSException) return undefined;
    throw error;
  }
}
