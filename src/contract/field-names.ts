import type { JsonSchema } from "./contract.js";
import { isRecord } from "./json.js";
import { flatten } from "./schema-fields.js";

/*
 * Anthropic's API refuses a whole request if one tool has a top-level field whose name breaks this rule, as `$top` and
 * `tag[]` do. So tools show such a field under an alias, and the call path takes the alias for the field. Every transport
 * therefore maps it back, and so does a program that only has the output of `export`.
 */
const LEGAL = /^[A-Za-z0-9_.-]{1,64}$/;

const ALIASES = new WeakMap<object, Map<string, string>>();

function namesIn(schema: Record<string, unknown>): Set<string> {
  return new Set(
    flatten(schema, schema, ["allOf", "anyOf", "oneOf"]).flatMap(({ properties, required }) => [
      ...Object.keys(isRecord(properties) ? properties : {}),
      ...(Array.isArray(required) ? required.map(String) : []),
    ]),
  );
}

/** Operators are spelled out, so that `Start<` and `Start>` stay apart for a model. */
function stemOf(name: string): string {
  const plain = name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/([<>])(=?)/g, (_all, sign, equals) => `_${sign === "<" ? "l" : "g"}t${equals && "e"}_`)
    .replace(/[^A-Za-z0-9.-]+/g, "_")
    .replace(/^_|_$/g, "");
  return plain.slice(0, 58) || "field";
}

/** The alias of each top-level field that needs one, by the field's own name. No alias is the name of another field. */
export function aliasesOf(schema: JsonSchema | undefined): Map<string, string> {
  if (!isRecord(schema)) return new Map();
  const known = ALIASES.get(schema);
  if (known) return known;
  const [taken, aliases] = [namesIn(schema), new Map<string, string>()];
  for (const name of [...taken].filter((each) => !LEGAL.test(each)).sort()) {
    let alias = stemOf(name);
    for (let count = 2; taken.has(alias); count++) alias = `${stemOf(name)}_${count}`;
    taken.add(alias);
    aliases.set(name, alias);
  }
  ALIASES.set(schema, aliases);
  return aliases;
}

/** An input with each alias replaced by its field's own name. An input that also has the own name is left as it is. */
export function withOwnNames<Input>(schema: JsonSchema | undefined, input: Input): Input {
  const aliases = aliasesOf(schema);
  if (aliases.size === 0 || !isRecord(input)) return input;
  const names = new Map([...aliases].flatMap(([name, alias]) => (Object.hasOwn(input, name) ? [] : [[alias, name]])));
  return Object.fromEntries(Object.entries(input).map(([key, value]) => [names.get(key) ?? key, value])) as Input;
}
