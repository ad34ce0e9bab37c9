import type { JsonSchema } from "../../contract/contract.js";
import { isRecord, setOwn } from "../../contract/json.js";
import { didYouMean, listOf } from "../../contract/nearest.js";
import { type Field, fieldsOf, type Shape, shapeOf } from "../../contract/schema-fields.js";
import { isList, typedArray, typedValue } from "../../contract/typed-values.js";
import { GAP, isLongFlag, OUR_FLAGS, type RunFlags, splitFlag, takeOurFlag, takeValue, usageError } from "./flags.js";
import type { InputReader } from "./input-reader.js";

/** A value as typed, or the file to read it from. */
type Given = { text: string } | { file: string; isDash?: true };

const fold = (name: string): string => name.normalize("NFC").replace(/[-_]/g, "").toLowerCase();
const given = (word: string): Given => (word === "-" ? { file: word, isDash: true } : { text: word });

/** The second pass over a command line, once the skill's schema is known. */
export class FieldParser {
  readonly #schema: JsonSchema;
  readonly #fields: Field[];
  readonly #adoptHint: string | undefined;
  readonly #helpHint: string;
  readonly #values = new Map<Field, Given[]>();
  readonly #bare: Given[] = [];

  constructor(schema: JsonSchema | undefined, reference: string, isInstructions = false) {
    this.#adoptHint = isInstructions
      ? `This skill only gives its instructions. \`skillcell exec ${reference} -- <command>\` runs its scripts, and \`skillcell adopt ${reference}\` gives them fields.`
      : undefined;
    this.#schema = schema ?? true;
    this.#fields = fieldsOf(this.#schema);
    this.#helpHint = `\`skillcell run ${reference} --help\` shows its fields.`;
  }

  parse(argv: string[], flags: RunFlags): void {
    const words = [...argv];
    let onlyFields = false;
    for (let word = words.shift(); word !== undefined; word = words.shift()) {
      if (word === GAP) continue;
      if (word === "--" && !onlyFields) onlyFields = true;
      else if (isLongFlag(word)) this.#takeFlag(word, words, onlyFields ? undefined : flags);
      else if (onlyFields || !/^-[A-Za-z]+$/.test(word)) this.#bare.push(given(word));
      else if (!takeOurFlag(word, words, flags))
        throw usageError(`\`${word}\` is not a flag.`, "A field's flag starts with `--`.");
    }
    for (const pair of flags.from) {
      const [name, file] = splitFlag(pair);
      if (!file) throw usageError(`\`--from ${pair}\` needs both a field and a file.`, "Write `--from field=file`.");
      this.#add(this.#find(name) ?? this.#undeclared(name), { file });
    }
  }

  /** Reads a field from standard input, unless it has a value or another field is read from there. */
  fillFromStdin(name: string): void {
    const field = this.#find(name);
    if (!field || this.#values.has(field) || (field.required && this.#bare.length > 0)) return;
    // A `-` among a program's arguments usually tells it to read its own standard input.
    for (const values of [this.#bare, ...this.#values.values()])
      for (const [at, each] of values.entries()) if ("isDash" in each) values[at] = { text: "-" };
    const isTaken = [...this.#values.values()].flat().some((each) => "file" in each && each.file === "-");
    if (!isTaken) this.#add(field, { file: "-" });
  }

  /** The input, and the paths that were typed for `format: path` fields. */
  async read(base: unknown, reader: InputReader): Promise<{ input: unknown; typedPaths: string[] }> {
    const textOf = async (each: Given, { format, contentEncoding }: Shape) => {
      if ("text" in each) return each.text;
      return contentEncoding?.toLowerCase() === "base64" ? reader.base64(each.file) : reader.text(each.file, format);
    };
    const whole = shapeOf(this.#schema, this.#schema);
    if (this.#bare.length === 1 && whole.types.length > 0 && !whole.types.includes("object") && base === undefined) {
      return { input: typedValue("input", await textOf(this.#bare[0] as Given, whole), whole), typedPaths: [] };
    }
    // Words after the name of a `SKILL.md` that takes arguments are those arguments, as in an agent's slash command.
    const rest = this.#adoptHint && this.#bare.length > 0 ? this.#find("arguments") : undefined;
    const words = this.#bare.map((each) => ("text" in each ? each.text : "-"));
    const quoted = (word: string) =>
      words.length > 1 && /\s|^$/.test(word) ? `"${word.replace(/["\\]/g, "\\$&")}"` : word;
    if (rest) this.#add(rest, { text: words.map(quoted).join(" ") });
    else for (const each of this.#bare) this.#add(this.#onlyRequired(each), each);
    const input = base === undefined ? {} : base;
    if (this.#values.size > 0 && !isRecord(input))
      throw usageError("Field flags can only add to an `--input` that is an object.");
    const typedPaths: string[] = [];
    for (const [field, values] of this.#values) {
      const isArray = values.length > 1 ? field.types.includes("array") : isList(field);
      if (values.length > 1 && !isArray)
        throw usageError(`\`${field.name}\` is given twice, and takes one value.`, this.#helpHint);
      const shape = isArray ? shapeOf(this.#schema, field.items) : field;
      const texts: string[] = [];
      for (const each of values) texts.push(await textOf(each, shape));
      const value = isArray
        ? typedArray(field.name, texts, field, this.#schema)
        : typedValue(field.name, texts[0] ?? "", field);
      setOwn(input as object, field.name, value);
      if (shape.format === "path") typedPaths.push(...values.flatMap((each) => ("text" in each ? [each.text] : [])));
    }
    return { input, typedPaths };
  }

  #takeFlag(word: string, words: string[], ours: RunFlags | undefined): void {
    const [flag, attached] = splitFlag(word);
    const declared = this.#find(flag.slice(2));
    const negated = flag.startsWith("--no-") && attached === undefined ? this.#find(flag.slice(5)) : undefined;
    // For a skill that names no fields, `--raw <value>` sets a field. Only a bare `--raw` is Skillcell's flag.
    const hasValue = attached !== undefined || (words[0] !== undefined && words[0] !== "--" && !isLongFlag(words[0]));
    const isOpenField = flag === "--raw" && hasValue && this.#isOpen();
    if (!declared && negated?.types.includes("boolean")) this.#add(negated, { text: "false" });
    else if (declared || isOpenField || !ours || !takeOurFlag(word, words, ours)) {
      const field = declared ?? this.#undeclared(flag.slice(2));
      const isSwitch =
        field.types.includes("boolean") && field.types.every((type) => type === "boolean" || type === "null");
      if (attached !== undefined) this.#add(field, { text: attached });
      else if (isSwitch)
        this.#add(field, { text: /^(?:true|false)$/.test(words[0] ?? "") ? (words.shift() as string) : "true" });
      else this.#add(field, given(takeValue(flag, words)));
    }
  }

  #find(name: string): Field | undefined {
    const alike = this.#fields.filter((field) => fold(field.name) === fold(name));
    return alike.find((field) => field.name === name) ?? (alike.length === 1 ? alike[0] : undefined);
  }

  /** Where the schema names no field, each flag is a string field. */
  #isOpen(): boolean {
    const schema = this.#schema;
    return (
      this.#fields.length === 0 && !(isRecord(schema) && (schema.additionalProperties === false || schema.properties))
    );
  }

  #undeclared(name: string): Field {
    if (this.#isOpen())
      return (
        [...this.#values.keys()].find((field) => field.name === name) ?? { name, types: ["string"], required: false }
      );
    const known = [...this.#fields.map((field) => `--${field.name}`), ...OUR_FLAGS];
    throw usageError(`\`--${name}\` is not a field of this skill.`, didYouMean(`--${name}`, known) ?? this.#helpHint);
  }

  #onlyRequired(value: Given): Field {
    const required = this.#fields.filter((field) => field.required);
    if (required.length === 1) return required[0] as Field;
    const hint =
      this.#fields.length > 0
        ? `Name its field: ${listOf(this.#fields.map(({ name }) => `--${name}`))}.`
        : (this.#adoptHint ?? "Write `--field value`.");
    throw usageError(
      `\`${"text" in value ? value.text : "-"}\` has no field to fill: a bare argument needs exactly one required field.`,
      hint,
    );
  }

  #add(field: Field, value: Given): void {
    this.#values.set(field, [...(this.#values.get(field) ?? []), value]);
  }
}
