import { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import { describeProblem } from "../contract/problem.js";
import { statOf } from "../disk/paths.js";
import type { Config } from "../policy/config.js";
import { modelKeyIn, smtpUrlIn } from "../policy/credentials.js";
import type { ModelConfig } from "../policy/model-shape.js";
import type { Host } from "../runtime/index.js";
import { attempt, type Diagnosis } from "./finding.js";
import { checkGuard } from "./guard.js";
import { checkHome } from "./home.js";
import { checkSandboxes } from "./sandboxes.js";
import { checkSkills } from "./skills.js";

function checkModel({ model, baseUrl, keyVariable }: ModelConfig): string {
  if (keyVariable && !modelKeyIn(keyVariable)) {
    throw new SkillcellError("requirement_missing", `\`${keyVariable}\` holds no key.`, {
      hint: `Export \`${keyVariable}\` before Skillcell starts.`,
    });
  }
  return `${model} at ${baseUrl}. No request was sent.`;
}

/** Only the settings are checked, since a request costs money. */
function checkConnections({ models = [], services }: Config): Promise<Diagnosis[]> {
  const about = (subject: string, check: () => string) => attempt("configuration", subject, "warning", check);
  const findings = models.map((model) => about(`model ${model.name}`, () => checkModel(model)));
  if (models.length === 0) findings.push(about("models", () => "None is set. Only skills with `llm` need one."));
  const variable = services?.email?.smtp.env;
  if (variable)
    findings.push(about("service email", () => `Through ${new URL(smtpUrlIn(variable)).host}. No mail was sent.`));
  return Promise.all(findings);
}

/** Runs the checks of `skillcell doctor`: the home folder, the sandboxes, the guard, the configuration, and then the skills. */
export async function examineMachine(host: Host, signal: AbortSignal): Promise<Diagnosis[]> {
  const cancellation = new Cancellation();
  signal.addEventListener("abort", () => cancellation.cancel(signal.reason));
  const configuration = await attempt("configuration", "file", "fault", async () => {
    const { file } = (await host.setup()).config;
    return statOf(file) ? file : `There is none at ${file}, so the defaults hold.`;
  });
  const findings = [
    ...(await checkHome(host)),
    ...(await checkSandboxes(host)),
    ...(await checkGuard(host)),
    configuration,
  ];
  if (configuration.state !== "ok") return findings;
  const setup = await host.setup();
  const warn = (subject: string, message: string, fix?: string) =>
    findings.push({ area: "configuration", subject, state: "warning", message, fix });
  for (const warning of setup.config.warnings) warn("file", describeProblem(warning), warning.hint);
  for (const [name, { env }] of Object.entries(setup.config.secrets ?? {}))
    if (!process.env[env]) warn(`secret ${name}`, `$${env} is not set.`, `Export \`${env}\` before Skillcell starts.`);
  return [...findings, ...(await checkConnections(setup.config)), ...(await checkSkills(host, setup, cancellation))];
}
