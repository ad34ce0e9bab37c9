import { ANY, type InferredShape, itemOf, listShape, NUMBER } from "./shape.js";

const GIVES_NUMBER =
  /^(?:size|abs|at_least|at_most|ceil|floor|divided_by|minus|plus|modulo|times|round|sum|to_integer)$/;
const GIVES_TEXT =
  /^(?:append|prepend|upcase|downcase|capitalize|[lr]?strip|join|json|escape|slugify|url_\w+|base64_\w+|re(?:place|move)\w*|truncate\w*)$/;
const GIVES_LIST = /^(?:map|concat|push|unshift|group_by\w*)$/;
const KEEPS_ITEMS = /^(?:where\w*|reject\w*|sort\w*|reverse|uniq|compact|pop|shift)$/;

export const TEXT: InferredShape = { types: ["string"] };
export const BOOLEAN: InferredShape = { types: ["boolean"] };

/**
 * Infers a Liquid filter's result. List filters treat a lone value as a list of one, so the item type is known only for
 * a list.
 */
export function filterShape(name: string, input: InferredShape, args: InferredShape[], isList: boolean): InferredShape {
  if (name === "default") return { any: [input, args[0] ?? ANY] };
  if (name === "split") return listShape(TEXT);
  if (name === "slice") return isList ? input : { any: [TEXT, listShape(ANY)] };
  if (KEEPS_ITEMS.test(name)) return listShape(isList ? itemOf(input) : ANY);
  if (GIVES_LIST.test(name)) return listShape(ANY);
  return GIVES_NUMBER.test(name) ? NUMBER : GIVES_TEXT.test(name) ? TEXT : ANY;
}
