import { Context, defaultOperators, filters, Liquid, Tokenizer, toValue, toValueSync } from "liquidjs";
import { withPlainEquals } from "./respell.js";

type Handler = (this: { context: Context; liquid: Liquid }, value: unknown, ...args: unknown[]) => unknown;
type Operator = (...operands: unknown[]) => unknown;

/** `sample` is random, and the hashes are not in Liquid's build for an isolate. */
const LEFT_OUT = ["sample", "sha256", "hmac_sha256"];
/** Elements and characters that one expression may make or search. It runs on the host, so this bounds its time too. */
const BUDGET = 1e8;
/** Liquid's own limit on time would read the clock. */
const UNTIMED = { check: (): void => undefined } as Context["renderLimit"];
const NOW = "now";
const TO_BOOLEAN = "__boolean";

const NO_FILES = {
  exists: async () => false,
  existsSync: () => false,
  readFile: async () => "",
  readFileSync: () => "",
  resolve: () => "",
};

const contains: Operator = (within, sought, context) => {
  (context as Context).memoryLimit.use((within as { length?: number } | null)?.length ?? 0);
  return (defaultOperators.contains as Operator)(within, sought, context);
};

const liquid = new Liquid({
  strictFilters: true,
  ownPropertyOnly: true,
  groupedExpressions: true,
  relativeReference: false,
  fs: NO_FILES,
  parseLimit: 1e6,
  memoryLimit: BUDGET,
  timezoneOffset: 0,
  locale: "en-US",
  operators: { ...defaultOperators, contains } as typeof defaultOperators,
});

function handlerOf(name: string): Handler {
  const filter = liquid.filters[name];
  return (typeof filter === "function" ? filter : filter?.handler) as Handler;
}

export const FILTER_NAMES: string[] = Object.keys(filters).filter((name) => !LEFT_OUT.includes(name));

for (const name of LEFT_OUT) Reflect.deleteProperty(liquid.filters, name);
for (const name of FILTER_NAMES.filter((each) => each.startsWith("date"))) {
  const format = handlerOf(name);
  liquid.registerFilter(name, function (value: unknown, ...args: unknown[]) {
    const isNow = value === "now" || value === "today";
    return format.call(this, isNow ? new Date(this.context.getRegister<number>(NOW)) : value, ...args);
  });
}
liquid.registerFilter(TO_BOOLEAN, (value: unknown) => (toValue(value) ?? false) !== false);
for (const name of FILTER_NAMES.filter((each) => each.endsWith("_exp"))) {
  const handler = handlerOf(name);
  liquid.registerFilter(name, function (list: unknown, item: unknown, source: unknown) {
    const plain = withPlainEquals(String(source));
    // These two compare the result with `true` or `false`, so `r.error` alone would select nothing.
    const isTest = name === "where_exp" || name === "reject_exp";
    return handler.call(this, list, item, isTest ? `${plain} | ${TO_BOOLEAN}` : plain);
  });
}

/** Liquid's filters and operators, with a fixed time in place of the clock. Each expression gets its own instance and budget. */
export class Library {
  readonly #context: Context;

  constructor(names: object, now: number) {
    this.#context = new Context(names, liquid.options, { sync: true }, { liquid, renderLimit: UNTIMED });
    this.#context.setRegister(NOW, now);
  }

  filter(name: string, value: unknown, args: unknown[]): unknown {
    return toValue(toValueSync(handlerOf(name).call({ context: this.#context, liquid }, value, ...args)));
  }

  operate(name: string, operands: unknown[]): unknown {
    return toValueSync((liquid.options.operators[name] as Operator)(...operands, this.#context));
  }

  spend(amount: number): void {
    this.#context.memoryLimit.use(amount);
  }

  /** `empty` and `blank` are objects that know how to compare themselves. */
  word(word: string): unknown {
    return new Tokenizer(word).readLiteral()?.content;
  }
}
