import { SkillcellError } from "../contract/errors.js";
import type { Config } from "../policy/config.js";
import { modelKeyIn, smtpUrlIn } from "../policy/credentials.js";
import type { ModelConfig } from "../policy/model-shape.js";
import { attempt, type Finding } from "./finding.js";

function checkModel({ model, baseUrl, keyVariable }: ModelConfig): string {
  if (keyVariable && !modelKeyIn(keyVariable)) {
    throw new SkillcellError("requirement_missing", `\`${keyVariable}\` holds no key.`, {
      hint: `Export \`${keyVariable}\` before Skillcell starts.`,
    });
  }
  return `${model} at ${baseUrl}. No request was sent.`;
}

/** Only the settings are checked, since a request costs money. */
export function checkConnections({ models = [], services }: Config): Promise<Finding[]> {
  const about = (subject: string, check: () => string) => attempt("configuration", subject, "warning", check);
  const findings = models.map((model) => about(`model ${model.name}`, () => checkModel(model)));
  if (models.length === 0) findings.push(about("models", () => "None is set. Only skills with `llm` need one."));
  const variable = services?.email?.smtp.env;
  if (variable)
    findings.push(about("service email", () => `Through ${new URL(smtpUrlIn(variable)).host}. No mail was sent.`));
  return Promise.all(findings);
}
