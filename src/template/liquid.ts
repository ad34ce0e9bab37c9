import { Liquid } from "liquidjs";
import { messageOf, SkillcellError } from "../contract/errors.js";

const NO_FILES = {
  exists: async () => false,
  existsSync: () => false,
  readFile: async () => "",
  readFileSync: () => "",
  resolve: () => "",
};

const engine = new Liquid({
  strictFilters: true,
  ownPropertyOnly: true,
  relativeReference: false,
  fs: NO_FILES,
  parseLimit: 1e6,
  renderLimit: 1000,
  memoryLimit: 1e8,
});

/** The value of one expression, with its type kept. An undefined name gives `undefined`. */
export function evaluate(expression: string, scope: object): unknown {
  try {
    return engine.evalValueSync(expression, scope);
  } catch (error) {
    throw new SkillcellError("invalid_manifest", `Cannot work out \`{{ ${expression} }}\`: ${messageOf(error)}.`);
  }
}
