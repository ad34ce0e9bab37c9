import type { Path } from "../../contract/document.js";
import { SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { didYouMean } from "../../contract/nearest.js";
import type { Expression, Template } from "../../contract/workflow.js";
import { type Named, parseExpression } from "../../template/parse.js";
import { splitTemplate } from "../../template/parts.js";
import type { Section } from "../section.js";

const NOTHING: Expression = { is: "value", value: null };

/** Parses a workflow's values, and reports each error on its own line. */
export class Templates {
  readonly #section: Section;
  /** The path that each `$.name` refers to, for the steps read so far. */
  readonly #names = new Map<unknown, ReturnType<Named>>();

  constructor(section: Section) {
    this.#section = section;
  }

  /** Any data, with `{{ }}` in its texts. */
  value(given: unknown, path: Path): Template {
    const line = this.#section.lineOf(path);
    if (Array.isArray(given))
      return { is: "list", line, items: given.map((item, at) => this.value(item, [...path, at])) };
    if (isRecord(given)) {
      for (const key of Object.keys(given).filter((each) => each.includes("{{")))
        this.#section.warn([...path, key], "A field's name is no template, and stays text.", "Make it a value.");
      const fields = Object.keys(given).map((key): [string, Template] => [key, this.value(given[key], [...path, key])]);
      return { is: "record", line, fields };
    }
    if (typeof given === "number" && !Number.isFinite(given))
      this.#section.error(path, `\`${given}\` is not a JSON number.`, "Put it in quotes.");
    if (typeof given === "string" && /\{%-?\s*(?:if|unless|for|case|assign)\b/.test(given))
      this.#section.warn(path, "A `{% %}` tag stays text.", "Use `when`, `each` or a filter.");
    if (typeof given !== "string" || !given.includes("{{")) return { is: "value", line, value: given };
    let hasError = false;
    const parts = splitTemplate(given).map((part): Expression => {
      if (typeof part !== "string") {
        const parsed = this.#parse(part.expression, path);
        hasError ||= parsed === NOTHING;
        return parsed;
      }
      if (part.includes("{{") && !hasError)
        this.#section.error(path, "A `{{` is not closed.", 'Close it with `}}`. Write the braces as `{{ "{{" }}`.');
      return { is: "value", value: part };
    });
    return { ...(parts.length === 1 ? (parts[0] as Expression) : { is: "text", parts }), line, source: given };
  }

  /** One expression, with or without braces. */
  expression(given: unknown, path: Path): Template {
    if (typeof given !== "string") return this.value(given, path);
    const source = given.trim();
    const template = source.includes("{{")
      ? this.value(source, path)
      : { ...this.#parse(source, path), line: this.#section.lineOf(path), source };
    if (template.is === "text") {
      const message = `\`${String(path.at(-1))}\` mixes text with \`{{ }}\`, so it would always give a string.`;
      this.#section.error(path, message, 'Put the whole expression in one pair of braces: `"{{ input.n > 0 }}"`.');
    }
    return template;
  }

  /** Reads a step's `output`, where `$` is that step's output. */
  name(step: string, parts: Record<string, string>, path: Path): Template[] {
    return Object.entries(parts).map(([name, source]) => {
      const at = [...path, name];
      const text = source.trim().replace(/^\{\{(.*)\}\}$/s, "$1");
      const parsed = this.#parse(text, at, (keys) => ["steps", step, "output", ...keys]);
      if (parsed.is === "path" && text.trim().startsWith("$")) this.#names.set(name, parsed.keys);
      else if (parsed !== NOTHING)
        this.#section.error(at, `\`${source}\` is not a part of the step's output.`, "Write it like `$.body`.");
      return { ...parsed, line: this.#section.lineOf(at), source };
    });
  }

  readonly #lookUp: Named = ([name = "", ...keys]) => {
    const known = this.#names.get(name);
    if (known) return [...known, ...keys];
    throw new SkillcellError("usage", `no earlier step names \`$.${name}\``, {
      hint: didYouMean(String(name), this.#names.keys() as Iterable<string>) ?? "Name it in a step's `output`.",
    });
  };

  #parse(source: string, path: Path, named = this.#lookUp): Expression {
    try {
      return parseExpression(source, named);
    } catch (error) {
      if (!(error instanceof SkillcellError)) throw error;
      this.#section.error(path, error.message, error.hint);
      return NOTHING;
    }
  }
}
