import { messageOf, SkillcellError } from "../contract/errors.js";
import { formatPath, isRecord, setOwn } from "../contract/json.js";
import { MAX_INPUT_BYTES } from "../contract/limits.js";
import { didYouMean } from "../contract/nearest.js";
import { formatSize } from "../contract/units.js";
import type { Expression } from "../contract/workflow.js";
import { Library } from "./filters.js";
import { fieldProblem } from "./item-fields.js";

/*
 * Templates use Liquid's syntax. `parts.ts` finds each `{{ }}`, `respell.ts` rewrites other spellings as Liquid, and
 * `parse.ts` turns the result into an `Expression`, which is plain JSON. This file evaluates that, with Liquid's
 * filters from `filters.ts`. Prompts are whole Liquid templates with tags, so `prompt.ts` renders them with Liquid
 * itself.
 */

/** What `steps.<name>` is for a step that did not run. Reading through its output gives `undefined`, and no error. */
export const SKIPPED = Object.freeze({ skipped: true, output: null });

export const SIZE_HINT = "The length of a list or a text is `.size`.";

const MAX_RANGE = 1_000_000;

export interface ExpressionScope {
  names: Record<string, unknown>;
  /** What `"now" | date` means. */
  now: number;
  /** If set, an unknown name evaluates to `undefined` and is no error. */
  isLenient?: boolean;
}

/** An error in an expression itself, as opposed to one in the code that supplied its values. */
export class ExpressionError extends Error {
  readonly hint: string;
  /** The first key of the path that led nowhere. */
  readonly root: unknown;

  constructor(message: string, hint = "", root?: unknown) {
    super(message);
    this.hint = hint;
    this.root = root;
  }
}

/** Unlike in Liquid, `size` on an object reads only a field of that name, and never counts its keys. */
function member(holder: unknown, key: unknown): unknown {
  if (isRecord(holder)) return Object.hasOwn(holder, String(key)) ? holder[String(key)] : undefined;
  if (key === "size") return typeof holder === "string" || Array.isArray(holder) ? holder.length : undefined;
  const at = key === "first" ? 0 : key === "last" ? -1 : /^\d+$/.test(String(key)) ? Number(key) : key;
  return Array.isArray(holder) && Number.isInteger(at) ? holder.at(at as number) : undefined;
}

const isTrue = (value: unknown): boolean => value !== false && value !== null && value !== undefined;
const textOf = (value: unknown): string =>
  typeof value === "string" ? value : value === null ? "" : JSON.stringify(value);

class Evaluation {
  readonly #scope: ExpressionScope;
  #library: Library | undefined;

  constructor(scope: ExpressionScope) {
    this.#scope = scope;
  }

  value(node: Expression, isLenient: boolean): unknown {
    const of = (inner: Expression) => this.value(inner, isLenient);
    switch (node.is) {
      case "value":
        return node.value;
      case "word":
        return "";
      case "path":
        return this.#path(node, isLenient);
      case "range":
        return this.#range(of(node.low), of(node.high));
      case "operator":
        return this.#operate(node, isLenient);
      case "filter":
        return this.#filter(node, isLenient);
      case "list":
        return node.items.map(of).filter((item) => item !== undefined);
      case "text": {
        const parts = node.parts.map(of);
        return parts.includes(undefined) ? undefined : this.#join(parts.map(textOf));
      }
      case "record": {
        const record = {};
        for (const [name, field] of node.fields) {
          const value = of(field);
          if (value !== undefined) setOwn(record, name, value);
        }
        return record;
      }
    }
  }

  #path({ from, keys }: Expression & { is: "path" }, isLenient: boolean): unknown {
    let node = from ? this.value(from, isLenient) : this.#scope.names;
    let above: unknown;
    const walked: PropertyKey[] = [];
    for (const written of keys) {
      const key = typeof written === "object" ? this.value(written, isLenient) : written;
      if (node === undefined || key === undefined || (node === null && above === SKIPPED)) return undefined;
      [above, node] = [node, member(node, key)];
      walked.push(typeof key === "number" ? key : String(key));
      if (node !== undefined || isLenient) continue;
      const guess = isRecord(above) ? didYouMean(String(key), Object.keys(above)) : undefined;
      const hint =
        key === "length" && !isRecord(above) ? SIZE_HINT : (guess ?? "Where it may be absent, add `| default: …`.");
      throw new ExpressionError(`\`${formatPath(walked)}\` is not defined`, hint, walked[0]);
    }
    return node;
  }

  #join(texts: string[]): string {
    const length = texts.reduce((sum, text) => sum + text.length, 0);
    if (length > MAX_INPUT_BYTES) throw new ExpressionError(`a text may hold ${formatSize(MAX_INPUT_BYTES)}`);
    return texts.join("");
  }

  #range(low: unknown, high: unknown): number[] | undefined {
    if (low === undefined || high === undefined) return undefined;
    if (!Number.isInteger(low) || !Number.isInteger(high)) throw new ExpressionError("a range needs two whole numbers");
    const length = (high as number) - (low as number) + 1;
    if (length > MAX_RANGE) throw new ExpressionError(`a range may hold ${MAX_RANGE} numbers`);
    this.#using((library) => library.spend(Math.max(0, length) * 16));
    return Array.from({ length }, (_item, at) => (low as number) + at);
  }

  /** `and` and `or` stop early, so the left side can guard a name on the right. */
  #operate({ name, operands }: Expression & { is: "operator" }, isLenient: boolean): unknown {
    const holds = (operand: Expression) => isTrue(this.value(operand, isLenient));
    if (name === "and") return operands.every(holds);
    if (name === "or") return operands.some(holds);
    if (name === "not") return !operands.some(holds);
    const values = operands.map((each) =>
      each.is === "word" ? this.#using((library) => library.word(each.word)) : this.value(each, isLenient),
    );
    if (name === "==" || name === "!=")
      return this.#using((library) =>
        library.operate(
          name,
          values.map((value) => value ?? null),
        ),
      );
    return !values.includes(undefined) && this.#using((library) => library.operate(name, values));
  }

  #filter({ name, input, args }: Expression & { is: "filter" }, isLenient: boolean): unknown {
    const value = this.value(input, isLenient || name === "default");
    if (name === "default") {
      // Liquid's `default` also replaces `false`, which would turn an option that was switched off back on.
      const isEmpty = value === undefined || value === null || value === "" || (Array.isArray(value) && !value.length);
      return isEmpty ? args[0] && this.value(args[0].value, isLenient) : value;
    }
    const values = args.map((each) => this.value(each.value, isLenient));
    if (value === undefined || values.includes(undefined)) return undefined;
    const given = values.map((each, at) => (args[at]?.name === undefined ? each : [args[at].name, each]));
    if (!isLenient) this.#checkFields(name, value, given);
    const result = this.#using((library) => library.filter(name, value, given)) ?? null;
    if (typeof result === "number" && !Number.isFinite(result)) throw new ExpressionError(`\`${name}\` gave ${result}`);
    return result;
  }

  #checkFields(filter: string, list: unknown, args: unknown[]): void {
    const problem = fieldProblem(filter, list, args, {
      evaluate: (node, item) =>
        evaluate(node, { ...this.#scope, names: { ...this.#scope.names, ...item }, isLenient: true }),
      names: this.#scope.names,
    });
    if (problem) throw new ExpressionError(problem.message, problem.hint);
  }

  #using<Value>(work: (library: Library) => Value): Value {
    this.#library ??= new Library(this.#scope.names, this.#scope.now);
    try {
      return work(this.#library);
    } catch (error) {
      throw error instanceof SkillcellError ? error : new ExpressionError(messageOf(error));
    }
  }
}

/** Evaluates an expression without converting it to text. The result is `undefined` if it reads through a skipped step. */
export function evaluate(expression: Expression, scope: ExpressionScope): unknown {
  return new Evaluation(scope).value(expression, scope.isLenient === true);
}
