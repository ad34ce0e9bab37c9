import { Liquid, LiquidError, toValue } from "liquidjs";
import { messageOf, SkillcellError } from "../contract/errors.js";
import { MAX_INPUT_BYTES } from "../contract/limits.js";
import { problemError } from "../contract/problem.js";
import { formatSize } from "../contract/units.js";

function asText(given: unknown): string {
  const value: unknown = toValue(given) ?? "";
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** With no `templates`, `include` and its like find no file. */
const engine = new Liquid({
  templates: {},
  strictFilters: true,
  ownPropertyOnly: true,
  outputEscape: asText,
  parseLimit: 2e6,
  renderLimit: 2000,
});
for (const tag of ["include", "render", "layout"]) Reflect.deleteProperty(engine.tags, tag);
Reflect.deleteProperty(engine.filters, "sample");

interface PromptTemplate {
  /** Each value that the template reads, by its keys. */
  reads: unknown[][];
  render(names: object): string;
}

const reasonOf = (error: unknown): string => messageOf(error).replace(/, line:\d+, col:\d+$/, "");

export const LITERAL_BRACES = "To keep braces as text, put them between `{% raw %}` and `{% endraw %}`.";

export function compilePrompt(text: string, path: string): PromptTemplate {
  try {
    const parsed = engine.parse(text);
    const render = (names: object): string => {
      try {
        // Rendering runs in the host, so its memory is limited in proportion to the input.
        const memoryLimit = 1e6 + 4 * JSON.stringify(names).length;
        const text: string = engine.renderSync(parsed, names, { memoryLimit });
        if (text.length > MAX_INPUT_BYTES) throw new Error(`it is larger than ${formatSize(MAX_INPUT_BYTES)}`);
        return text;
      } catch (error) {
        throw new SkillcellError("invalid_input", `The prompt cannot be made from this input: ${reasonOf(error)}.`);
      }
    };
    return { reads: engine.globalVariableSegmentsSync(parsed, { partials: false }), render };
  } catch (error) {
    const line = error instanceof LiquidError ? error.token.getPosition()[0] : undefined;
    const message = `The prompt is not a valid Liquid template: ${reasonOf(error)}.`;
    throw problemError("invalid_manifest", [{ path, line, message, hint: LITERAL_BRACES }]);
  }
}
