import { firstParagraph, type Level, type Parameter, type Scalar, type ValueType } from "../../analysis/model.js";

export const MAX_COUNT = 4;

export interface InputSchema {
  type: "object";
  properties?: Record<string, object>;
  required?: string[];
  dependentRequired?: Record<string, string[]>;
  additionalProperties?: false;
}

function mergeSwitches(first: Parameter, second: Parameter): void {
  first.switches = [...(first.switches ?? []), ...(second.switches ?? [])];
  first.default = first.default ?? second.default;
  first.help = [first.help, second.help].filter(Boolean).join(" / ");
}

/** One parameter for each field. Flags that set the same name become one, and any other clash gets a number. */
export function distinctLevels(levels: Level[]): Level[] {
  const taken = new Map<string, Parameter>();
  const distinct = levels.toReversed().map((level) => {
    const parameters: Parameter[] = [];
    for (const original of level.parameters) {
      const parameter = { ...original };
      const rival = taken.get(parameter.name);
      if (rival?.flag && rival.flag === parameter.flag && !parameter.required) continue;
      if (
        rival?.switches &&
        parameter.switches &&
        rival.value.type === parameter.value.type &&
        parameters.includes(rival)
      ) {
        mergeSwitches(rival, parameter);
        continue;
      }
      if (rival) rival.keepsDefault = parameter.keepsDefault = true;
      for (let number = 2; taken.has(parameter.name); number++) parameter.name = `${original.name}_${number}`;
      taken.set(parameter.name, parameter);
      parameters.push(parameter);
    }
    return { ...level, parameters };
  });
  return distinct.reverse();
}

function itemType({ value, switches, many, default: fallback }: Parameter): ValueType {
  if (many === "count") return { type: "integer", minimum: 0, maximum: MAX_COUNT };
  if (!switches || value.type === "boolean") return value;
  const choices = [...switches.map(({ sets }) => sets), ...[fallback ?? []].flat()];
  return { type: value.type, enum: [...new Set(choices.filter((choice) => typeof choice === typeof choices[0]))] };
}

function fits(value: Scalar, { type, enum: choices, minimum = -Infinity, maximum = Infinity }: ValueType): boolean {
  if (choices && !choices.includes(value)) return false;
  if (typeof value === "number")
    return (
      (type === "number" || (type === "integer" && Number.isInteger(value))) && value >= minimum && value <= maximum
    );
  return type === (typeof value === "boolean" ? "boolean" : "string") && !String(value).startsWith("-");
}

/** A schema's default is filled in and passed to the script, so one is declared only if passing it changes nothing. */
function passedDefault(parameter: Parameter): Parameter["default"] {
  const { default: fallback, keepsDefault, required, many, minItems = 0, maxItems = Infinity } = parameter;
  if (fallback === undefined || keepsDefault || required) return undefined;
  const items = [fallback].flat();
  const hasShape = Array.isArray(fallback) ? many && items.length >= minItems && items.length <= maxItems : !many;
  return hasShape && items.every((item) => fits(item, itemType(parameter))) ? fallback : undefined;
}

function schemaOf(parameter: Parameter, fallback: Parameter["default"]): object {
  const { many, minItems, maxItems, help, default: own } = parameter;
  const value = itemType(parameter);
  const isUnsaid = own !== undefined && own !== false && fallback === undefined && !/default/i.test(help ?? "");
  const text = firstParagraph(help);
  const words = [isUnsaid ? text?.replace(/(?<![.!?])$/, ".") : text, isUnsaid && `Default: ${JSON.stringify(own)}.`];
  const description = words.filter(Boolean).join(" ") || undefined;
  const shape = many && many !== "count" ? { type: "array", items: value, minItems, maxItems } : value;
  return { ...shape, default: fallback, description };
}

export function inputOf(levels: Level[]): InputSchema {
  const properties: [string, object][] = [];
  const dependent: [string, string[]][] = [];
  for (const { parameters } of levels) {
    // If an optional positional is omitted, the next would shift into its position, so later ones depend on it.
    let gap: string | undefined;
    for (const parameter of parameters) {
      const isLoose = !parameter.flag && !parameter.required;
      const fallback = isLoose && gap ? undefined : passedDefault(parameter);
      if (isLoose && gap) dependent.push([parameter.name, [gap]]);
      if (isLoose && fallback === undefined) gap = parameter.name;
      properties.push([parameter.name, schemaOf(parameter, fallback)]);
    }
  }
  const required = levels.flatMap(({ parameters }) =>
    parameters.filter((each) => each.required).map(({ name }) => name),
  );
  return {
    type: "object",
    properties: Object.fromEntries(properties),
    required: required.length > 0 ? required : undefined,
    dependentRequired: dependent.length > 0 ? Object.fromEntries(dependent) : undefined,
    additionalProperties: false,
  };
}
