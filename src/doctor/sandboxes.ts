import { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import { DEFAULT_LIMITS } from "../contract/limits.js";
import { ownJob } from "../runners/cell-job.js";
import type { Host } from "../runtime/index.js";
import { knownOuterJail } from "../sandbox/cell/outer-jail.js";
import { defaultJail } from "../sandbox/jail/backends/jails.js";
import { attempt, type Diagnosis } from "./finding.js";

const TRIES_TO_READ = 'export const execute = () => Deno.stat("/").then(() => "open", () => "closed");';

async function tryCell(host: Host): Promise<string> {
  const { output } = await host.cells.run("doctor", ownJob(TRIES_TO_READ, {}, DEFAULT_LIMITS, new Cancellation()));
  if (output !== "closed")
    throw new SkillcellError("sandbox_unavailable", "A cell did not stop a read.", {
      hint: "Install Skillcell again.",
    });
  const wall = knownOuterJail(host.home);
  return `Runs TypeScript and WebAssembly, ${wall && wall !== "none" ? "within a jail as a second wall" : "with no jail around it"}.`;
}

/** Tests each sandbox again, ignoring cached results. */
export async function checkSandboxes(host: Host): Promise<Diagnosis[]> {
  const jail = await attempt("sandbox", `jail (${defaultJail()})`, "warning", async () => {
    const { backend, features } = await host.jails.get(defaultJail(), true);
    const discards = backend.name === "bubblewrap" && features.some((feature) => feature.endsWith("overlay"));
    return `Runs programs.${discards ? "" : " It cannot make a dry run of one that writes."}`;
  });
  const gvisor = await attempt("sandbox", "gVisor", "warning", async () => {
    await host.jails.get("gvisor", true);
    return "Runs skills with `isolation: gvisor`.";
  });
  return [await attempt("sandbox", "cell", "fault", () => tryCell(host)), jail, gvisor];
}
