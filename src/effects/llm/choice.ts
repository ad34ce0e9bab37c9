import { SkillcellError } from "../../contract/errors.js";
import { didYouMean, listOf } from "../../contract/nearest.js";
import type { Config } from "../../policy/config.js";
import type { ModelConfig } from "../../policy/model-shape.js";

const EXAMPLES = {
  ANTHROPIC_API_KEY: ["provider: anthropic", "model: <a model's id>", "apiKey: { env: ANTHROPIC_API_KEY }"],
  OPENAI_API_KEY: ["provider: openai", "model: <a model's id>", "apiKey: { env: OPENAI_API_KEY }"],
};
const LOCAL = ["provider: openai-compatible", "model: <a model's name>", "baseUrl: http://127.0.0.1:11434/v1"];

/** A key in the environment is not consent to spend it, so a key only selects the example in the hint. */
export function noModel({ file }: Config): SkillcellError {
  const found = Object.entries(EXAMPLES).filter(([variable]) => process.env[variable]);
  const examples = found.length > 0 ? found.map(([, lines]) => lines) : [EXAMPLES.ANTHROPIC_API_KEY, LOCAL];
  const lead =
    found.length > 0 ? `To use ${listOf(found.map(([variable]) => variable))}, add this` : "Add one of these";
  return new SkillcellError("requirement_missing", "No model is configured.", {
    hint: [`${lead} to \`${file}\`:`, "models:", ...examples.map((lines) => `  - ${lines.join("\n    ")}`)].join("\n"),
    details: { requirement: "model" },
  });
}

/** The models to try, in order. */
export function modelsFor(config: Config, chosen: string | undefined): ModelConfig[] {
  const { models = [] } = config;
  if (models.length === 0) throw noModel(config);
  if (chosen === undefined) return models;
  const model = models.find(({ name }) => name === chosen) ?? models.find((each) => each.model === chosen);
  if (model) return [model];
  const names = models.map(({ name }) => name);
  throw new SkillcellError("usage", `No model named \`${chosen}\` is configured.`, {
    hint: didYouMean(String(chosen), names) ?? `The models are ${listOf(names)}.`,
  });
}
