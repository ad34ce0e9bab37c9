import { Cancellation } from "../contract/cancellation.js";
import { describeProblem } from "../contract/problem.js";
import { statOf } from "../disk/paths.js";
import type { Host } from "../runtime/index.js";
import { checkConnections } from "./connections.js";
import { attempt, type Finding } from "./finding.js";
import { checkHome } from "./home.js";
import { checkSandboxes } from "./sandboxes.js";
import { checkSkills } from "./skills.js";

export async function examineMachine(host: Host, signal: AbortSignal): Promise<Finding[]> {
  const cancellation = new Cancellation();
  signal.addEventListener("abort", () => cancellation.cancel(signal.reason));
  const configuration = await attempt("configuration", "file", "fault", async () => {
    const { file } = (await host.setup()).config;
    return statOf(file) ? file : `There is none at ${file}, so the defaults hold.`;
  });
  const findings = [...(await checkHome(host)), ...(await checkSandboxes(host)), configuration];
  if (configuration.state !== "ok") return findings;
  const setup = await host.setup();
  const warn = (subject: string, message: string, fix?: string) =>
    findings.push({ area: "configuration", subject, state: "warning", message, fix });
  for (const warning of setup.config.warnings) warn("file", describeProblem(warning), warning.hint);
  for (const [name, { env }] of Object.entries(setup.config.secrets ?? {}))
    if (!process.env[env]) warn(`secret ${name}`, `$${env} is not set.`, `Export \`${env}\` before Skillcell starts.`);
  return [...findings, ...(await checkConnections(setup.config)), ...(await checkSkills(host, setup, cancellation))];
}
